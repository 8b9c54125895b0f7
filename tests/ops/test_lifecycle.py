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
    (folder / "src/auth.py").write_text(CODE, newline="\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Add auth")
    return folder


@pytest.fixture
def auth_file(solo, repo):
    """Return a file that the note Auth recorded while it had an uncommitted line."""
    file = repo / "src/auth.py"
    file.write_text(CODE + "not yet committed\n", newline="\n")
    solo.run("add", "Auth", "How login works.", "--file", "auth.py", cwd=repo / "src")
    git(repo, "commit", "-a", "--amend", "-m", "Squashed")
    return file


@pytest.fixture
def changed_file(auth_file):
    auth_file.write_text("not yet committed\nnew\nnewer\n", newline="\n")
    return auth_file


def test_a_squash_or_new_line_endings_make_no_note_stale(solo, repo, auth_file):
    auth_file.write_bytes(auth_file.read_bytes().replace(b"\n", b"\r\n"))
    assert not solo.at(repo).stale()


def test_every_view_says_how_a_notes_file_changed(solo, repo, changed_file):
    vault = solo.at(repo)
    said = f"src/auth.py changed (+2 -{len(CODE.splitlines())} lines)"
    assert vault.search("login")[0].stale == vault.read("Auth").stale == (said,)
    assert said in vault.context().text
    assert said in solo.run("stale", cwd=repo).stdout


def test_a_note_is_not_stale_outside_its_repository(solo, changed_file):
    assert not solo.vault.search("login")[0].stale


def test_a_note_is_stale_until_confirmed(solo, repo, changed_file):
    vault = solo.at(repo)
    assert vault.stale()
    solo.run("stale", "--confirm", "Auth", cwd=repo)
    assert not vault.stale()


def test_a_note_follows_its_file_until_that_is_gone(solo, repo, changed_file):
    vault = solo.at(repo)
    vault.edit("Auth", confirm=True)
    changed_file.rename(repo / "login.py")
    assert vault.read("Auth").stale == ()
    assert vault.edit("Auth", confirm=True).meta["files"] == ["login.py"]
    (repo / "login.py").unlink()
    assert vault.read("Auth").stale == ("login.py is gone",)


def test_files_stay_inside_the_repository(solo, repo):
    (solo.home / "secret").write_text("x")
    with pytest.raises(MdmemError, match="outside"):
        solo.at(repo).add("T", "x", files="../secret")
    assert "no typo.py" in solo.at(repo).add("T", "x", files="typo.py").warnings[0]


@pytest.fixture
def due(solo):
    """Write notes of many ages and kinds, and return the paths that a sweep should take."""
    old = f"created: {days_ago(100)}"
    bot = "agent: bot"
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
    return ["global/ended.md", "global/old-log.md", "global/old-pattern.md"]


def test_a_sweep_lists_expired_and_decayed_notes_and_changes_nothing(solo, due):
    before = solo.files()
    assert [note["path"] for note in solo.json("sweep")["notes"]] == due
    assert solo.files() == before


def test_a_briefing_leaves_out_what_a_sweep_would_take(solo, due):
    before = solo.files()
    assert not set(due) & set(solo.vault.context().notes)
    assert solo.files() == before


def test_a_search_leaves_out_an_expired_note_but_not_a_persons_old_one(solo, due):
    found = solo.found("word")
    assert "global/mine.md" in found
    assert "global/ended.md" not in found


def test_an_applied_sweep_is_one_change_that_undo_takes_back(solo, due):
    before = solo.files()
    solo.run("sweep", "--apply")
    assert before.keys() - solo.files().keys() == set(due)
    solo.vault.undo()
    assert solo.files() == before


def test_an_agent_cannot_remove_a_pinned_note_past_its_end_date(solo, due):
    with pytest.raises(MdmemError, match="pinned"):
        solo.as_agent().remove("pinned")


def test_an_unreadable_time_to_live_is_refused(solo):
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
    assert solo.json("stats")["types"] == {"note": 8}
