"""Sync through a real sshd and a real git HTTP server."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from machines import MDMEM, eventually, git, sync_all
from servers import PASSPHRASE, TOKEN, USER, HttpServer, SshServer, configure, script, ssh_agent

REFUSALS = {SshServer: "refused this machine's ssh key", HttpServer: "refused the credentials"}
over_ssh = pytest.mark.posix("sshd in inetd mode")


@pytest.fixture
def ssh(remote):
    with SshServer(remote) as server:
        yield server


@pytest.fixture
def http(remote):
    with HttpServer(remote) as server:
        yield server


@pytest.fixture(params=[pytest.param("ssh", marks=over_ssh), "http"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def laptop(machine, server):
    return server.admit(machine("laptop")).init(server.url)


def pushed(remote):
    return git(remote, "ls-tree", "-r", "--name-only", "main").splitlines()


def health(machine):
    with machine.active():
        return machine.vault.status().sync


def failed_sync(machine, **env):
    """The status after an edit and a sync that fails, which must still commit the edit."""
    machine.write("draft.md", "Written on the train.\n")
    failure = machine.run("sync", status=1, **env)
    assert machine.git("show", "HEAD:draft.md") == "Written on the train."
    status = health(machine)
    assert status.error["message"] in failure.stderr
    assert (status.safe, status.uncommitted, status.unpushed) == (False, 0, 1)
    return status


def assert_recovers(machine, remote):
    machine.sync()
    assert "draft.md" in pushed(remote)
    status = health(machine)
    assert (status.safe, status.error, status.failing_since) == (True, None, None)


def working_in(machine):
    """Git and its helpers run inside the vault, which finds them after their parent has gone."""
    root = machine.root.resolve()
    found = psutil.process_iter(["cwd"])
    return [each for each in found if Path(each.info["cwd"] or "/").is_relative_to(root)]


@contextmanager
def hanging_sync(machine, server):
    env = os.environ | machine.env | {"MDMEM_SYNC_TIMEOUT": "600"}
    with server.hanging():
        # A job in a shell's background would otherwise pass on that it ignores Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sync = subprocess.Popen([*MDMEM, "sync"], env=env, cwd=machine.home)
        family = [psutil.Process(sync.pid)]
        try:
            eventually(lambda: server.held)
            family += family[0].children(recursive=True)
            yield sync
        finally:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            sync.wait()


def test_two_machines_sync(machine, server, laptop, remote):
    laptop.write("plan.md", "# Plan\n\nFirst.\n")
    laptop.sync()
    desktop = server.admit(machine("desktop")).init(server.url)
    laptop.write("plan.md", "# Plan\n\nFirst.\nFrom the laptop.\n")
    desktop.write("plan.md", "# The plan\n\nFirst.\n")
    # Over 1 MB, git sends a push in chunks.
    desktop.write("scan.bin", os.urandom(1_200_000))
    sync_all(laptop, desktop)
    assert laptop.read("plan.md") == "# The plan\n\nFirst.\nFrom the laptop.\n"
    assert laptop.files() == desktop.files()
    for each in (laptop, desktop):
        assert each.git("rev-parse", "HEAD") == git(remote, "rev-parse", "main")
        assert each.git("status", "--porcelain") == ""


def test_refused_credentials_are_named_until_they_work_again(server, laptop, remote):
    cause = REFUSALS[type(server)]
    with server.refusing():
        status = failed_sync(laptop)
        assert status.error["code"] == "credentials"
        shown = laptop.run("status").stdout
        assert "Saved here, 1 commit unpushed" in shown
        assert cause in shown
        warning = laptop.run("add", "Second", "Also offline.").stderr
        assert "saved here, 2 commits unpushed" in warning
        assert cause in warning
    assert "draft.md" not in pushed(remote)
    assert_recovers(laptop, remote)
    assert laptop.run("add", "Third", "Back online.").stderr == ""


def test_joining_with_refused_credentials_leaves_nothing_behind(machine, server):
    laptop = server.admit(machine("laptop"))
    with server.refusing():
        failure = laptop.run("init", "--remote", server.url, status=1)
    assert REFUSALS[type(server)] in failure.stderr
    assert not laptop.root.exists()


def test_missing_http_credentials_are_not_asked_for(machine, http):
    laptop = http.admit(machine("laptop")).init(http.url)
    askpass = script(laptop.home / "askpass", 'touch "$0.ran"')
    configure(laptop, "credential.helper", "")
    configure(laptop, "core.askPass", str(askpass))
    status = failed_sync(laptop, GIT_ASKPASS=str(askpass), SSH_ASKPASS=str(askpass))
    assert status.error["code"] == "credentials"
    assert not askpass.with_suffix(".ran").exists()


@over_ssh
def test_a_passphrase_is_not_asked_for(machine, ssh, remote):
    laptop = ssh.admit(machine("laptop"), PASSPHRASE)
    askpass = script(laptop.home / "prompt", 'touch "$0.ran"')
    with ssh_agent(laptop) as agent:
        laptop.run("init", "--remote", ssh.url, SSH_AUTH_SOCK=agent)
        status = failed_sync(laptop, SSH_ASKPASS=str(askpass), SSH_ASKPASS_REQUIRE="force")
        assert status.error["code"] == "credentials"
        assert "ssh-add" in status.error["hint"]
        assert not askpass.with_suffix(".ran").exists()
        laptop.env["SSH_AUTH_SOCK"] = agent
        assert_recovers(laptop, remote)


@pytest.mark.parametrize("host_key", ["unknown", "changed"])
@over_ssh
def test_a_host_key_is_never_accepted_unseen(machine, ssh, remote, host_key):
    laptop = ssh.admit(machine("laptop")).init(ssh.url)
    known_hosts = laptop.home / "known_hosts"
    if host_key == "unknown":
        known_hosts.write_text("")
    else:
        ssh.trust(laptop, (laptop.home / "key.pub").read_text())
    known = known_hosts.read_text()
    assert failed_sync(laptop).error["code"] == "host_key"
    assert known_hosts.read_text() == known
    ssh.trust(laptop)
    assert_recovers(laptop, remote)


@over_ssh
def test_the_users_ssh_command_is_used_from_the_start(machine, ssh, remote):
    laptop = ssh.admit(machine("laptop"))
    configure(laptop, "core.sshCommand", laptop.env.pop("GIT_SSH_COMMAND"))
    laptop.write("plan.md", "First.\n")
    laptop.run("init", "--remote", ssh.url)
    assert "plan.md" in pushed(remote)


def test_a_silent_server_times_out_and_leaves_no_process(server, laptop, remote):
    with server.hanging():
        status = failed_sync(laptop, MDMEM_SYNC_TIMEOUT="1")
        assert status.error["code"] == "offline"
        assert "silent for 1 s" in status.summary
        eventually(lambda: not server.held and not working_in(laptop), seconds=5)
    assert_recovers(laptop, remote)


def test_a_write_does_not_wait_for_a_hanging_sync(server, laptop):
    with hanging_sync(laptop, server) as sync:
        waiting = list(server.held)
        note = laptop.json("add", "Meanwhile", "Saved at once.")
        assert "Saved at once." in laptop.git("show", f"HEAD:{note['path']}")
        assert sync.poll() is None
        assert server.held == waiting


@pytest.mark.posix("SIGINT")
def test_interrupting_a_hanging_sync_leaves_no_process(machine, http):
    laptop = http.admit(machine("laptop")).init(http.url)
    with hanging_sync(laptop, http) as sync:
        assert working_in(laptop)
        sync.send_signal(signal.SIGINT)
        assert sync.wait(60) != 0
        eventually(lambda: not http.held and not working_in(laptop), seconds=5)


def test_a_daemon_takes_writes_while_its_sync_hangs(machine, http):
    laptop = http.admit(machine("laptop", daemon=True)).init(http.url)
    laptop.env["MDMEM_SYNC_TIMEOUT"] = "600"
    with http.hanging():
        laptop.run("daemon", "start")
        waiting = eventually(lambda: list(http.held))
        note = laptop.json("add", "Meanwhile", "Saved at once.")
        assert "Saved at once." in laptop.git("show", f"HEAD:{note['path']}")
        assert http.held == waiting


def test_a_server_that_hangs_up_is_named(server, laptop):
    with ThreadPoolExecutor() as pool, server.hanging():
        sync = pool.submit(laptop.run, "sync", status=1)
        eventually(lambda: server.held)
    assert "the remote cannot be reached" in sync.result().stderr


def test_a_token_in_the_address_is_never_shown(machine, http, remote):
    laptop = http.introduce(machine("laptop", daemon=True))
    url = http.url.replace("://", f"://{USER}:{TOKEN}@")
    said = [laptop.run("init", "--remote", f"{url}-mistyped", status=1)]
    said.append(laptop.run("init", "--remote", url))
    assert ".mdmem/config.toml" in pushed(remote)
    with http.refusing():
        said += [laptop.run("sync", status=1), laptop.run("sync", "--json", status=1)]
        said.append(laptop.run("add", "Offline"))
        said += [laptop.run("status"), laptop.run("status", "--json")]
        logs = Path(laptop.env["MDMEM_HOME"]).rglob
        eventually(lambda: any(http.url in log.read_text("utf-8") for log in logs("*.log")))
    laptop.git("remote", "set-url", "origin", f"{url}-moved")
    said += [laptop.run("sync", status=1), laptop.run("init")]
    shown = [done.stdout + done.stderr for done in said]
    assert [text for text in shown if http.url not in text] == []
    shown += [log.read_text("utf-8") for log in logs("*.log")]
    shown += [laptop.run("config").stdout, laptop.git("log", "--patch", "--format=raw")]
    assert [text for text in shown if TOKEN in text] == []


@over_ssh
def test_a_daemon_without_an_agent_uses_one_that_a_caller_offers(machine, ssh, remote):
    laptop = ssh.admit(machine("laptop", daemon=True), PASSPHRASE)
    with ssh_agent(laptop) as agent:
        laptop.run("init", "--remote", ssh.url, SSH_AUTH_SOCK=agent, MDMEM_DAEMON="0")
        laptop.env["MDMEM_SYNC_SETTLE"] = "0.1"
        laptop.write("draft.md", "Written on the train.\n")
        laptop.run("daemon", "start")
        status = eventually(lambda: (now := laptop.json("status"))["sync"]["error"] and now)
        assert status["sync"]["error"]["code"] == "credentials"
        assert "draft.md" not in pushed(remote)

        laptop.run("search", "train", SSH_AUTH_SOCK=agent)
        eventually(lambda: "draft.md" in pushed(remote))

        # An old terminal offers an agent that has gone, which must not replace the working one.
        note = laptop.json("add", "Later", SSH_AUTH_SOCK=f"{agent}-gone")
        eventually(lambda: note["path"] in pushed(remote))
        assert laptop.json("status")["daemon"]["pid"] == status["daemon"]["pid"]
