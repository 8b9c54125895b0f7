"""Real daemons: the main job end to end, the watcher, and the daemon's own life."""

import os
import plistlib
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import psutil
import pytest
from machines import CHECKOUT, MDMEM, eventually

from mdmem.access.backend import Backend
from mdmem.access.view import VaultView
from mdmem.config.location import find_location
from mdmem.config.settings import load_settings
from mdmem.daemon import client, control, service, watcher
from mdmem.daemon.address import address_of
from mdmem.daemon.file_events import is_on_windows_drive
from mdmem.daemon.syncer import LONGEST_RETRY_SECONDS, Schedule, Syncer
from mdmem.index.index import Index
from mdmem.projects.caller import Caller


def ask(machine, call):
    """Return what `call` gets from the machine's vault, through its daemon."""
    with machine.active():
        return call(client.Client(find_location()).vault(Caller()))


def search(machine, query):
    return ask(machine, lambda vault: vault.search(query))


def indexed(machine):
    """Return the daemon's listing, which comes from its index and not from a look at the disk."""
    return [note.path for note in ask(machine, lambda vault: vault.notes())]


def pid(machine):
    return machine.json("status")["daemon"].get("pid")


@pytest.fixture
def watched(machine):
    """Under a dot-folder, with a space and an accent, and with no timed rescan to lean on."""
    one = machine("watched", daemon=True, vault=".venv/my nötes")
    one.env["MDMEM_DAEMON_RESCAN"] = "3600"
    one.write("a.md", "apple")
    one.run("daemon", "start")
    eventually(lambda: indexed(one) and one.json("status")["daemon"]["watching"])
    return one


@pytest.mark.posix("TZ sets the time zone")
def test_a_day_is_the_callers_whatever_the_daemons_time_zone(watched):
    watched.write("late.md", "---\ncreated: 2020-03-14T12:00:00Z\n---\nAlmost midnight")
    eventually(lambda: "late.md" in indexed(watched))
    watched.env["TZ"] = "EAST-14"
    assert "late.md" in watched.run("ls", "--since", "2020-03-15").stdout


@pytest.mark.anyio
async def test_a_note_saved_here_is_found_there_and_an_agents_note_travels_back(
    model, machine, remote
):
    laptop, desktop = machine("laptop", daemon=True), machine("desktop", daemon=True)
    for each in (laptop, desktop):
        each.env |= {"MDMEM_SYNC_INTERVAL": "1", "MDMEM_SYNC_SETTLE": "0.2"}
        each.run("init", "--remote", remote)
    laptop.write("tax.md", "File the tax return by April.\n")
    laptop.write("pets/cat.md", "My cat keeps scratching the sofa.\n")
    eventually((desktop.root / "pets/cat.md").exists)

    def best(where, query):
        return [hit["path"] for hit in where.json("search", query)["hits"][:1]]

    eventually(lambda: best(desktop, "feline damaging furniture") == ["pets/cat.md"])
    async with desktop.mcp() as agent:
        found = await agent.call_tool("memory_search", {"query": "feline damaging furniture"})
        assert found.content[0].text.startswith("- `pets/cat.md`")
        await agent.call_tool("memory_save", {"title": "Car", "text": "The brakes squeal."})
    eventually(lambda: best(laptop, "noisy automobile") == ["global/car.md"])
    assert laptop.git("status", "--porcelain") == ""


def test_saves_and_renames_reach_the_index(watched):
    watched.write("a.md~", "banana").replace(watched.root / "a.md")
    eventually(lambda: search(watched, "banana"))
    watched.write("x/y/z/deep.md", "cherry")
    eventually(lambda: indexed(watched) == ["a.md", "x/y/z/deep.md"])
    (watched.root / "x").rename(watched.root / "w")
    assert "x/y/z/deep.md" not in [hit.path for hit in search(watched, "cherry")]
    eventually(lambda: indexed(watched) == ["a.md", "w/y/z/deep.md"])
    watched.write("w/y/z/later.md", "date")
    eventually(lambda: "w/y/z/later.md" in indexed(watched))
    watched.write(".gitignore", "w/\n")
    eventually(lambda: indexed(watched) == ["a.md"])


@pytest.mark.posix("a file's change time")
def test_edits_while_stopped_and_edits_that_keep_size_and_time(watched):
    def disguised(text):
        before = (watched.root / "a.md").stat()
        os.utime(watched.write("a.md", text), ns=(before.st_atime_ns, before.st_mtime_ns))

    disguised("lemon")
    eventually(lambda: search(watched, "lemon"))
    process = pid(watched)
    watched.run("daemon", "stop")
    assert not psutil.pid_exists(process) or psutil.Process(process).status() == "zombie"
    assert "Nothing is watching" in watched.run("status").stdout
    disguised("mango")
    assert watched.json("search", "mango")["hits"]
    assert pid(watched) not in (None, process)


@pytest.mark.posix("symbolic links")
def test_the_watch_outlives_a_new_root_a_loop_and_a_bad_name(watched):
    process = pid(watched)
    shutil.rmtree(watched.root)
    watched.write("b.md", "new root")
    eventually(lambda: indexed(watched) == ["b.md"])
    (watched.root / "loop").symlink_to(watched.root)
    if sys.platform == "linux":  # macOS refuses a name that is not UTF-8.
        watched.write(os.fsdecode(b"\xff.md"), "bad name")
    for name in ("c.md", "d.md"):
        watched.write(name, "more")
        eventually(lambda name=name: indexed(watched)[-1] == name)
    assert (indexed(watched), pid(watched)) == (["b.md", "c.md", "d.md"], process)


def test_the_timed_rescan_covers_a_mount_that_sends_no_events(solo, monkeypatch):
    stopping = threading.Event()

    def silent(*paths, **options):
        while not stopping.wait(0.05):
            yield set()

    monkeypatch.setattr(watcher.watchfiles, "watch", silent)
    with solo.active():
        location = find_location()
    index = Index(location, load_settings(location.dirs, location.root, {"daemon.rescan": "1"}))
    thread = threading.Thread(target=(job := watcher.Watcher(index, stopping, list, list)).run)
    thread.start()
    try:
        eventually(lambda: index.watched)
        solo.write("a.md", "unannounced")
        job.rescan()
        assert index.use(lambda store: store.catalog.key_of("a.md"))
        (solo.root / "a.md").unlink()
        job.rescan()
        assert not index.use(lambda store: store.paths())
    finally:
        stopping.set()
        thread.join()


def with_few_watches(count):
    """The start of a command whose own user namespace has only so many watches, if it can."""
    limit = f'echo {count} > /proc/sys/user/max_inotify_watches && exec "$@"'
    command = ["unshare", "--user", "--map-root-user", "sh", "-c", limit, "sh"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("it needs Linux's user namespaces")
    return command


@pytest.mark.linux("inotify and user namespaces")
def test_watches_go_only_to_folders_of_notes_and_a_full_table_is_told(machine, tmp_path):
    one = machine("one").init()
    one.write(".gitignore", "node_modules/\n")
    for number in range(20):
        one.write(f"node_modules/{number}/readme.md", "ignored")
        (tmp_path / "linked" / str(number)).mkdir(parents=True)
    (one.root / "link").symlink_to(tmp_path / "linked")
    command = [*with_few_watches(10), *MDMEM, "watch"]
    one.env["MDMEM_DAEMON"] = "1"

    def state(key):
        with one.active():
            return control.describe(find_location()).get(key)

    with subprocess.Popen(command, env=os.environ | one.env, stderr=subprocess.DEVNULL) as daemon:
        try:
            eventually(lambda: state("watching"))
            for number in range(20):
                (one.root / str(number)).mkdir()
            eventually(lambda: state("watch_fault"))
            assert "max_user_watches" in one.run("status").stdout
            one.write("19/late.md", "It is found and committed.")
            eventually(lambda: "late.md" in one.git("ls-files"))
        finally:
            daemon.terminate()


@pytest.mark.linux("it has a watch for each folder")
def test_watches_are_set_again_only_when_the_folders_differ(solo, monkeypatch):
    solo.write(".gitignore", "build/\n")
    for name in ("build", ".obsidian", os.fsdecode(b"caf\xe9")):
        (solo.root / name).mkdir()
    starts, real = [], watcher.file_events

    def counted(folders, *more, **options):
        starts.append(folders)
        (solo.root / "late").mkdir(exist_ok=True)  # After they were listed.
        return real(folders, *more, **options)

    monkeypatch.setattr(watcher, "file_events", counted)
    with solo.active():
        location = find_location()
    index, stopping = (
        Index(location, load_settings(location.dirs, location.root)),
        threading.Event(),
    )
    thread = threading.Thread(target=watcher.Watcher(index, stopping, list, list).run)
    thread.start()
    try:
        eventually(lambda: index.watched)
        for name in ("build", ".obsidian"):
            os.utime(solo.root / name)
        for name in ("late/a.md", "late/b.md"):
            solo.write(name, "A note.")
            eventually(lambda name=name: index.use(lambda store: store.catalog.key_of(name)))
        assert len(starts) == 2 and solo.root / "late" in starts[1]
    finally:
        stopping.set()
        thread.join()


def test_on_wsl_a_drive_of_windows_is_polled_and_linuxs_own_disk_is_watched(monkeypatch):
    disks = [Mock(mountpoint="/", fstype="ext4"), Mock(mountpoint="/mnt/c", fstype="9p")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: disks)
    monkeypatch.setattr("platform.release", lambda: "5.15.167.4-microsoft-standard-WSL2")
    assert is_on_windows_drive(Path("/mnt/c/Users/me/notes"))
    assert not is_on_windows_drive(Path("/home/me/notes"))


def test_a_daemon_finds_a_change_that_sent_no_event(machine, tmp_path):
    one = machine("one", daemon=True)
    os.link(one.write("a.md", "apple"), elsewhere := tmp_path / "same-file")
    one.run("daemon", "start", MDMEM_DAEMON_RESCAN="1")
    eventually(lambda: one.json("status")["daemon"]["watching"])
    elsewhere.write_text("lemon")
    eventually(lambda: search(one, "lemon"))


def test_a_start_during_a_stop_leaves_a_daemon(machine, remote):
    one = machine("one", daemon=True).init(remote)
    process = one.json("daemon", "start", MDMEM_SYNC_SETTLE="600")["pid"]
    (hook := remote / "hooks" / "pre-receive").write_text("#!/bin/sh\nsleep 3\n", newline="\n")
    hook.chmod(0o755)
    one.run("add", "First")
    with subprocess.Popen([*MDMEM, "daemon", "stop"], env=os.environ | one.env):
        eventually(lambda: one.json("status")["daemon"].get("leaving", True))
        assert one.json("daemon", "start")["pid"] != process
    assert pid(one)


def test_searches_answer_while_the_watcher_indexes(watched):
    for number in range(200):
        watched.write(f"many/{number}.md", f"filler {number}")
        if number % 10 == 0:
            assert search(watched, "apple")
            assert watched.found("apple") == ["a.md"]
    eventually(lambda: len(indexed(watched)) == 201)


@pytest.mark.posix("it counts file descriptors")
def test_fifty_clients_start_one_daemon_that_stays_flat(machine):
    crowd = machine("crowd", daemon=True).init()
    env = os.environ | crowd.env

    def rush(count):
        started = [
            subprocess.Popen([*MDMEM, "ls"], env=env, stderr=subprocess.PIPE) for _ in range(count)
        ]
        assert [(each.communicate(), each.returncode)[1] for each in started] == [0] * count

    rush(50)
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert sum(str(crowd.root) in command and "watch" in command for command in commands) == 1
    daemon = psutil.Process(pid(crowd))
    eventually(lambda: not daemon.children())
    descriptors, threads = daemon.num_fds(), daemon.num_threads()
    for _ in range(200):
        search(crowd, "anything")
    eventually(lambda: daemon.num_fds() <= descriptors and daemon.num_threads() <= threads)


def test_only_a_newer_client_replaces_the_daemon(watched, tmp_path):
    for version in ("0.0.1", "9.0.0rc1", "9.0.0"):
        shutil.copytree(CHECKOUT / "mdmem", package := tmp_path / version / "mdmem")
        (package / "version.py").write_text(f"__version__ = {version!r}")
        before = watched.json("status")["daemon"]
        assert watched.json("search", "apple", PYTHONPATH=str(package.parent))["hits"]
        after = watched.json("status")["daemon"]
        assert after["version"] == (before["version"] if version == "0.0.1" else version)
        assert (after["pid"] == before["pid"], after["on_demand"]) == (version == "0.0.1", False)


def test_a_stopping_daemon_serves_until_its_last_push_is_done(machine, remote):
    one = machine("one", daemon=True).init(remote)
    one.env["MDMEM_SYNC_SETTLE"] = "600"
    one.run("daemon", "start")
    eventually(lambda: one.json("status")["daemon"]["watching"])
    (hook := remote / "hooks" / "pre-receive").write_text(
        "#!/bin/sh\ntouch begun\nuntil [ -e allowed ]; do sleep 0.1; done\n", newline="\n"
    )
    hook.chmod(0o755)
    process = pid(one)
    one.run("add", "First")
    with subprocess.Popen([*MDMEM, "daemon", "stop"], env=os.environ | one.env):
        try:
            eventually((remote / "begun").exists)
            one.run("add", "Second")
            assert pid(one) == process
        finally:
            (remote / "allowed").touch()
    assert pid(one) is None and "Add global/second.md" in one.git("log", "origin/main")


def test_stopping_tries_the_remote_even_while_backing_off(machine, remote):
    one = machine("one", daemon=True).init(remote)
    remote.rename(away := remote.with_name("away"))
    one.run("add", "On the train")
    eventually(lambda: one.json("status")["sync"]["error"])
    away.rename(remote)
    one.run("daemon", "stop")
    assert "on-the-train" in one.git("log", "origin/main")


def test_a_suspended_daemon_is_named_and_not_doubled(watched, monkeypatch):
    monkeypatch.setattr(control, "GREETING_SECONDS", 0.2)
    monkeypatch.setattr(control, "_spawn", None)
    (process := psutil.Process(pid(watched))).suspend()
    try:
        assert indexed(watched) == ["a.md"]
        assert "does not answer" in watched.run("daemon", "stop", status=1).stderr
    finally:
        process.resume()


@pytest.mark.posix("the socket is a file")
def test_a_daemon_whose_socket_is_taken_leaves(watched):
    process = psutil.Process(pid(watched))
    with watched.active():
        address = Path(address_of(find_location()))
    (other := address.with_name("other")).touch()
    other.replace(address)
    eventually(lambda: not process.is_running() or process.status() == "zombie")


def test_status_names_the_variables_that_a_daemon_keeps(watched):
    del watched.env["MDMEM_DAEMON_RESCAN"]
    assert "MDMEM_DAEMON_RESCAN" in watched.run("status").stdout


def test_a_killed_daemon_is_replaced(watched):
    (process := psutil.Process(pid(watched))).kill()
    eventually(lambda: not process.is_running() or process.status() == "zombie")
    assert indexed(watched) == ["a.md"]
    assert pid(watched) not in (None, process.pid)


def test_an_idle_daemon_leaves_after_a_last_sync(machine, remote):
    idle = machine("idle", daemon=True).init(remote)
    idle.run("add", "Last words", MDMEM_DAEMON_IDLE="1", MDMEM_SYNC_SETTLE="600")
    eventually(lambda: pid(idle) is None and idle.vault.status().sync.safe)
    assert "Add global/last-words.md" in idle.git("log", "origin/main")


@pytest.mark.posix("the socket is a file")
def test_the_socket_is_the_users_alone(watched):
    with watched.active():
        folder = Path(address_of(find_location())).parent
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not psutil.Process(pid(watched)).net_connections("inet")


def test_a_call_carries_the_callers_settings(watched):
    refused = watched.json("search", "apple", status=1, MDMEM_LIMITS_QUERY="2")
    assert refused["error"]["code"] == "limit"


def test_a_call_through_the_daemon_loads_nothing_heavy(watched):
    loaded = watched.run("ls", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "click" in loaded
    for heavy in ("git", "filelock", "tantivy", "yaml", "numpy", "sqlite3", "mcp"):
        assert f" {heavy}\n" not in loaded


@pytest.mark.posix("SIGTERM")
def test_watch_takes_over_from_an_on_demand_daemon(machine):
    one = machine("one", daemon=True).init()
    one.run("ls")
    with subprocess.Popen([*MDMEM, "watch"], env=os.environ | one.env) as foreground:
        try:
            eventually(lambda: pid(one) == foreground.pid)
            assert "already watches" in one.run("watch", status=1).stderr
        finally:
            foreground.terminate()
    assert foreground.returncode == 0


def test_retries_back_off_and_edits_settle():
    schedule, waits = Schedule(), []
    for _ in range(10):
        schedule.failed(now=0)
        waits.append(schedule.due(settle=2))
    assert waits[:3] == [5, 10, 20] and waits[-1] == LONGEST_RETRY_SECONDS
    for now in range(100):
        schedule.edited(now)
    assert schedule.due(settle=2) == 30 and schedule.backing_off(30)


@pytest.mark.parametrize("event", ["sleep", "network"])
def test_backoff_ends_after_sleep_or_a_change_of_network(laptop, remote, monkeypatch, event):
    from mdmem.daemon import syncer

    with laptop.active():
        location = find_location()
    settings, stopping = load_settings(location.dirs, location.root), threading.Event()
    job = Syncer(
        lambda: VaultView(Backend(location, Index(location, settings), lambda: settings), Caller()),
        stopping,
    )
    monkeypatch.setattr(syncer, "FIRST_RETRY_SECONDS", 900)
    monkeypatch.setattr(syncer, "TICK_SECONDS", 0.05)
    remote.rename(away := remote.with_name("away"))
    laptop.write("a.md", "Written on the train")
    job.sync()
    away.rename(remote)
    assert (job.schedule.failures, laptop.vault.status().sync.unpushed) == (1, 1)
    if event == "sleep":
        monkeypatch.setattr(syncer, "SLEEP_GAP_SECONDS", -1)
    else:
        monkeypatch.setattr(syncer, "network_state", lambda: "another")
    thread = threading.Thread(target=job.run)
    thread.start()
    try:
        eventually(lambda: laptop.vault.status().sync.safe)
    finally:
        stopping.set()
        thread.join()


@pytest.mark.linux("systemd")
def test_install_writes_a_unit_and_tells_the_service_manager(machine, tmp_path):
    one = machine("one", daemon=True, vault="50% $notes").init()
    (fake := tmp_path / "bin" / "systemctl").parent.mkdir()
    fake.write_text('#!/bin/sh\necho "$@" >> "$0.log"\nexit ${FAIL:-0}\n')
    fake.chmod(0o755)
    one.env["PATH"] = f"{fake.parent}:{os.environ['PATH']}"
    unit = Path(one.json("daemon", "install")["file"])
    assert unit.parent == one.home / ".config/systemd/user"
    assert '/50%% $$notes" "watch"' in unit.read_text()
    assert f'"MDMEM_HOME={one.env["MDMEM_HOME"]}"' in unit.read_text()
    one.run("daemon", "uninstall")
    calls = fake.with_suffix(".log").read_text().splitlines()
    assert calls[1:] == [f"--user {verb} --now {unit.name}" for verb in ("enable", "disable")]
    one.run("daemon", "start")
    assert "systemctl failed" in one.run("daemon", "install", status=1, FAIL="1").stderr
    assert not unit.exists() and pid(one)


def test_the_files_for_launchd_and_windows_are_well_formed(tmp_path):
    location = find_location(tmp_path / "a & <b>")
    agent = plistlib.loads(service.plan(location, "darwin").content)
    assert agent["ProgramArguments"][-2:] == [str(location.root), "watch"]
    assert service.plan(location, "darwin").start[-1][:2] == ["launchctl", "bootstrap"]
    task = ElementTree.fromstring(service.plan(location, "win32").content)
    assert task.findtext(".//{*}Arguments").endswith(f'"{location.root}" watch')
