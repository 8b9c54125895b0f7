"""Notes that are superseded, go stale, expire and decay; and the views over them."""

import pytest
from machines import days_ago, git, sync_all

from mdmem import MdmemError

CODE = "".join(f"line {number}\n" for number in range(20))


def test_superseded_notes_leave_but_point_to_their_successor(solo):
    vault = solo.vault
    olds = [vault.add(title, f"Sessions live in {title}.").path for title in ("Files", "Postgres")]
    before = solo.read(olds[0])
    vault.add("Store", "Sessions live in Memcached.", supersedes=olds)
    newest = solo.json("add", "Store", "Sessions live in Redis.", "--supersedes", "Store")["path"]
    assert solo.found("sessions") == list(vault.context().notes) == [newest]
    assert [hit.inactive for hit in vault.search("sessions", inactive=True)].count(
        "superseded"
    ) == 3
    assert newest in solo.run("show", "Files").stderr and solo.read(olds[0]) == before
    assert not vault.add("Store", "Sessions live in Redis.", supersedes="Store").changed
    vault.move(olds[0], "archive/")
    assert solo.found("files") == []


def test_saving_names_near_duplicates(model, solo):
    first = solo.vault.add(
        "Session store", "We keep user sessions in Redis because logins timed out."
    )
    solo.vault.add("Deploy days", "We deploy on Tuesdays, because the Redis team is in then.")
    again = solo.vault.add(
        "Redis for sessions", "User sessions are stored in Redis, as logins were timing out."
    )
    assert [other.path for other in again.similar] == [first.path]


@pytest.fixture
def repo(solo):
    folder = solo.repository("api", "git@example.com:acme/api.git")
    (folder / "src").mkdir()
    (folder / "src/auth.py").write_text(CODE)
    git(folder, "add", "-A"), git(folder, "commit", "-m", "Add auth")
    return folder


def test_a_note_goes_stale_with_its_files_until_confirmed(solo, repo):
    vault, file = solo.at(repo), repo / "src/auth.py"
    file.write_text(CODE + "not yet committed\n")
    solo.run("add", "Auth", "How login works.", "--file", "auth.py", cwd=repo / "src")
    git(repo, "commit", "-a", "--amend", "-m", "Squashed")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert not vault.stale()
    file.write_text(CODE.replace("line 3\n", "") + "not yet committed\nnew\nnewer\n")
    said = "src/auth.py changed (+2 -1 lines)"
    assert vault.search("login")[0].stale == vault.read("Auth").stale == (said,)
    assert said in vault.context().text and said in solo.run("stale", cwd=repo).stdout
    assert not solo.vault.search("login")[0].stale
    solo.run("stale", "--confirm", "Auth", cwd=repo)
    assert not vault.stale()
    file.rename(repo / "login.py")
    assert vault.read("Auth").stale == ("src/auth.py moved to login.py",)
    assert vault.edit("Auth", confirm=True).meta["files"] == ["login.py"]
    (repo / "login.py").unlink()
    assert vault.read("Auth").stale == ("login.py is gone",)


def test_files_stay_inside_the_repository(solo, repo):
    (solo.home / "secret").write_text("x")
    with pytest.raises(MdmemError, match="outside"):
        solo.at(repo).add("T", "x", files="../secret")
    assert "no typo.py" in solo.at(repo).add("T", "x", files="typo.py").warnings[0]


def test_what_a_sweep_takes(solo):
    old, bot = f"created: {days_ago(100)}", "agent: bot"
    notes = {
        "old-log": [old, bot, "type: log"],
        "old-pattern": [f"created: {days_ago(400)}", bot, "type: pattern"],
        "ended": [f"forget_after: {days_ago(1)}"],
        "pattern": [old, bot, "type: pattern"],
        "decision": [f"created: {days_ago(4000)}", bot, "type: decision"],
        "pinned": [old, bot, "type: log", "pinned: true", f"forget_after: {days_ago(1)}"],
        "read": [old, bot, "type: session"],
        "mine": [old, "type: log", "session: 3", "expires: 2020-01-01"],
    }
    for name, keys in notes.items():
        solo.write(f"global/{name}.md", "\n".join(["---", *keys, "---", "word"]))
    solo.vault.add("Later", "word", ttl="90d")
    solo.vault.read("read")
    due = ["global/ended.md", "global/old-log.md", "global/old-pattern.md"]
    before = solo.files()
    assert [note["path"] for note in solo.json("sweep")["notes"]] == due
    assert not set(due) & set(solo.vault.context().notes) and solo.files() == before
    assert "global/mine.md" in solo.found("word") and due[0] not in solo.found("word")
    solo.run("sweep", "--apply")
    assert before.keys() - solo.files().keys() == set(due)
    solo.vault.undo()
    assert solo.files() == before
    with pytest.raises(MdmemError, match="pinned"):
        solo.as_agent().remove("pinned")
    with pytest.raises(MdmemError, match="time to live"):
        solo.vault.add("T", "x", ttl="soon")


def test_reads_are_summed_across_machines_outside_the_notes(laptop, desktop):
    path = laptop.vault.add("Port", "8443").path
    sync_all(laptop, desktop)
    before = laptop.read(path)
    for each in (laptop, laptop, desktop):
        each.vault.read(path)
    sync_all(laptop, desktop)
    assert desktop.vault.stats().most_read[0].reads == 3 == laptop.vault.read(path).reads
    assert "read 4 times" in laptop.run("show", path).stdout
    assert not laptop.sync().pushed and laptop.read(path) == before
    assert laptop.vault.undo().paths == (path,)


def test_log_and_timeline(solo):
    for day in range(1, 8):
        solo.write(f"{day}.md", f"---\ncreated: 2026-03-0{day}\nsession: s{day % 2}\n---\n")
    solo.run("log", "First"), solo.run("log", "Second\nline")
    log = solo.vault.timeline()[0]
    assert [line[8:] for line in solo.vault.read(log.path).body.splitlines()[:2]] == [
        "First",
        "Second",
    ]
    assert [each.title for each in solo.vault.timeline("4", limit=3)] == ["5", "4", "3"]
    assert [each["title"] for each in solo.json("timeline", "--session", "s0")["timeline"]] == [
        "6",
        "4",
        "2",
    ]
    assert solo.json("stats")["types"] == {"note": 7, "log": 1}
