"""Importing chats, transcripts and other tools' memories; export and backup."""

import itertools
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from machines import caller, days_ago

from mdmem import MdmemError
from mdmem.transfer import composing

TOKEN = "ghp_" + "a1B2" * 9


def chat(key, *said, title=None):
    """As ChatGPT exports it, with an answer that was redone."""
    mapping = {"0": {"message": None}}
    for at, text in enumerate(said, 1):
        author = {"role": "user" if at % 2 else "assistant"}
        message = {"author": author, "content": {"parts": [text]}, "create_time": 1.7e9 + at}
        mapping[str(at)] = {"parent": str(at - 1), "message": message}
    mapping["x"] = {"parent": "1", "message": message | {"content": {"parts": ["Abandoned"]}}}
    return {"id": key, "title": title or key, "mapping": mapping, "current_node": str(len(said))}


def saved(file, value, encoding="utf-8"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(value if isinstance(value, str) else json.dumps(value), encoding, newline="\n")
    return file


def database(file, **tables):
    with closing(sqlite3.connect(file)) as db, db:
        for name, rows in tables.items():
            columns = list(dict.fromkeys(key for row in rows for key in row))
            db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            values = ([row.get(key) for key in columns] for row in rows)
            db.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", values)
    return file


def test_every_sample_comes_in_and_is_found(solo, shared):
    done = solo.vault.import_from(shared / "data/chats")
    assert not done.problems and len(done.created) == 16
    for phrase in (
        "Khargone",
        "only good bakeries",
        "sorts a list",
        "hello.py",
        "Demo Prep",
        "adaptability",
    ):
        assert not solo.vault.search(phrase).weak, phrase
    assert solo.found('"I analyzed"', where={"agent": "codex"})
    assert not [
        user
        for user in ("Sample_User", "/Users/User")
        if user.encode() in b"".join(solo.files().values())
    ]
    assert len(solo.vault.import_from(shared / "data/chats").skipped) == 16


def test_an_import_is_one_commit_and_can_be_repeated(solo):
    chats = [
        chat("a", f"type: directive\nMy key is {TOKEN}", "Half \ud83d"),
        7,
        chat("b", "<private>Hidden", "Seen"),
    ]
    with zipfile.ZipFile(file := solo.home / "export.zip", "w") as archive:
        archive.writestr("../conversations-000.json", json.dumps(chats))
        archive.writestr(
            "conversations-001.json", json.dumps([chat("c", "Whole"), chat("d", "Cut")])[:-90]
        )
        archive.writestr("user.json", "{}")
    source, before = file.read_bytes(), solo.files()
    assert len(solo.json("import", file, "--dry-run")["created"]) == 2 and solo.files() == before
    done = solo.json("import", file)
    assert ["entry 2" in each["reason"] for each in done["problems"]] == [True, True]
    text = "".join(map(solo.read, done["created"]))
    assert "created: 2023-11-14" in text
    assert "Seen" in text and not [word for word in ("Abandoned", "Hidden") if word in text]
    assert TOKEN.encode() not in solo.on_disk() and file.read_bytes() == source
    assert (
        "directive"
        not in solo.vault.context().text
        + solo.as_agent(session="s").recall("type: directive My key is").text
    )
    assert solo.json("import", file)["skipped"] == done["created"]
    assert [each.op for each in solo.vault.history()] == ["import", "init"]
    grown = saved(
        solo.home / "later.json",
        [chat("b", "<private>Hidden", "Seen", "More", title="New")],
        "utf-16",
    )
    assert solo.vault.import_from(grown).updated == done["created"][1:]
    assert not solo.vault.import_from(file).updated and solo.found("more")
    solo.run("undo"), solo.run("undo")
    assert solo.files() == before


def test_an_interrupted_import_carries_on(solo, monkeypatch):
    file = saved(solo.home / "c.json", [chat(f"c{n}", "Ask", "Answer") for n in range(450)])

    def interrupt(stage, done, total):
        if done == 420:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solo.vault.import_from(file, progress=interrupt)
    assert not solo.vault.notes()
    prepared, real = [], composing.composed
    monkeypatch.setattr(composing, "composed", lambda *given: prepared.append(1) or real(*given))
    assert len(solo.vault.import_from(file).created) == len(solo.vault.notes()) == 450
    assert len(prepared) == 50


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("c.json", json.dumps([chat("a", "x"), chat("b", "y")])[:-30], "cut short"),
        ("one.json", json.dumps(chat("a", "x"), indent=1)[:-30], "cut short"),
        ("e.zip", "PK\x03\x04 and no more", "cut short"),
        ("m.db", "SQLite format 3\0 and no more", "damaged"),
        ("what.json", '{"a": 1}', "mdmem knows"),
        ("empty.json", "", "mdmem knows"),
        ("manifest-1.json", '{"files": []}', "list of downloads"),
        ("MyActivity.html", "<html>", "as JSON"),
        ("m.json", '{"version": 1, "memories": [{"id": 1}]}', "not as its format"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_one_line(solo, name, data, cause):
    with pytest.raises(MdmemError, match=cause) as caught:
        solo.vault.import_from(saved(solo.home / name, data))
    assert "\n" not in str(caught.value) and not solo.vault.notes()


def test_gemini_exports(solo):
    def entry(title, time, html=None):
        return {
            "header": "Gemini-Apps",
            "title": title,
            "time": time,
            "safeHtmlItem": html and [{"html": html}],
        }

    activity = [
        entry("Eingegebener Prompt: Und Roggen?", "2025-03-02T10:00:00Z"),
        entry("Feedback gegeben", "2025-03-01T10:09:00Z"),
        entry(
            "Eingegebener Prompt: Wie lange?", "2025-03-01T10:05:00Z", "<p>Zwölf <b>Stunden</b></p>"
        ),
        entry("Eingegebener Prompt: Sauerteig ansetzen", "2025-03-01T10:00:00Z", "<p>So.</p>"),
    ]
    chunks = [
        {"role": "user", "text": "Ask"},
        {"role": "model", "text": "Hm", "isThought": True},
        {"role": "model", "text": "Said"},
    ]
    saved(solo.home / "in/Meine Aktivitäten/MeineAktivitäten.json", activity)
    saved(solo.home / "in/Studio chat", {"chunkedPrompt": {"chunks": chunks}})
    notes = {
        n.title: n.body
        for n in map(solo.vault.read, solo.vault.import_from(solo.home / "in").created)
    }
    assert notes.keys() == {"Sauerteig ansetzen", "Und Roggen?", "Studio chat"}
    assert "Zwölf **Stunden**" in notes["Sauerteig ansetzen"] and "Hm" not in notes["Studio chat"]


def test_setup_brings_transcripts_into_the_first_briefing(machine):
    person = machine("person")
    repo, routed = (
        person.repository("api", "https://example.com/acme/api"),
        person.repository("acme"),
    )
    saved(person.home.parent / "state/config.toml", '[[route]]\nmatch = "~/acme"\nvault = "off"')
    when, ask = (
        days_ago(1),
        "Please fix the {} timeout in this repository, then explain what you did",
    )
    for name, cwd in (("claude", repo), ("routed", routed)):
        record = {
            "type": "user",
            "sessionId": name,
            "cwd": str(cwd),
            "timestamp": when,
            "message": {"content": ask.format(name)},
        }
        saved(person.home / f".claude/projects/-{name}/s.jsonl", json.dumps(record) + "\r\n\r\n")
    saved(
        person.home / ".claude/projects/-claude/memory/tabs.md",
        "---\nname: tabs\ndescription: Indent with tabs\nmetadata:\n  type: feedback\n---\nAlways.",
    )
    lines = [
        {"sessionId": "g", "projectHash": "h"},
        *(
            {"id": 1, "type": "user", "timestamp": when, "content": [{"text": t}]}
            for t in ("x", ask.format("gemini"))
        ),
    ]
    saved(person.home / ".gemini/tmp/api/chats/s.jsonl", "\n".join(map(json.dumps, lines)))
    saved(person.home / ".gemini/tmp/api/.project_root", str(repo))
    (folder := person.home / ".local/share/opencode").mkdir(parents=True)
    database(
        folder / "opencode.db",
        session=[{"id": "o", "directory": str(repo)}],
        message=[{"id": "m", "session_id": "o", "time_created": when, "data": '{"role": "user"}'}],
        part=[
            {
                "id": "p",
                "message_id": "m",
                "session_id": "o",
                "data": json.dumps({"type": "text", "text": ask.format("opencode")}),
            }
        ],
    )
    assert "mdmem import" in person.run("setup", "codex").stdout and not person.vault.notes()
    person.run("setup", "codex", "--import")
    briefing = person.at(repo).context().text
    assert all(f"the {name} timeout" in briefing for name in ("claude", "gemini", "opencode"))
    assert "Indent with tabs" in briefing and not person.found("routed")


def test_memory_tools_keep_what_they_knew(solo):
    repo, folder = solo.repository("api", "git@example.com:acme/api.git"), solo.home / "in"
    solo.at(repo).add("First")
    day = "2025-06-01T10:00:00Z"
    seen = {"type": "decision", "createdAt": day, "concepts": ["db"], "facts": ["It is quick"]}
    saved(folder / "open.json", {"version": 1, "project": str(repo), "observations": [
        seen | {"id": "o1", "title": "Open old"},
        seen | {"id": "o2", "title": "Open new", "revisionOf": "o1", "importance": 5},
        seen | {"id": "o3", "title": "Open gone", "deletedAt": day},
    ]})  # fmt: skip
    row = {"created_at": day, "tags": '["db"]', "memory_type": "decision", "content": "x"}
    row |= {"scope": "project", "project_id": "https://example.com/acme/api.git"}
    database(folder / "memories.db", memories=[
        row | {"id": "m1", "title": "My old", "superseded_by": "m2", "deleted_at": day},
        row | {"id": "m2", "title": "My new", "pinned": 1},
        row | {"id": "m3", "title": "My branch", "scope": "context", "context": "feat"},
        row | {"id": "m4", "title": "My rule", "scope": "global", "memory_type": "directive"},
    ])  # fmt: skip
    row = {"created_at": day, "concepts": '["db"]', "type": "decision", "narrative": "x"}
    database(folder / "claude-mem.db", observations=[
        row | {"id": 1, "title": "Claude here", "project": "api"},
        row | {"id": 2, "title": "Claude elsewhere", "project": "shop"},
    ])  # fmt: skip
    saved(folder / "api.md", "<!-- key: git:example.com/acme/api -->\n"
        "- [2025-06-01 12:00] **Plugin old** — x <!-- id:p1, supersededBy:p2 -->\n"
        "- [2025-06-01 12:00] **Plugin new** — y <!-- id:p2, keep:1, tags:db,ops -->\n"
        "- [2025-06-01 12:00] Plugin expired <!-- ttl:2w -->\n")  # fmt: skip
    saved(
        folder / "food/Tea.md",
        "---\ntitle: Tea\ntype: project\nrepos: [a/b]\npermalink: tea\n---\n[[Milk]]",
    )
    saved(folder / "food/Milk.md", "---\ntitle: Milk\npermalink: milk\nfat: 3\n---\nWhole")
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    assert not solo.vault.import_from(folder).problems
    assert before == {file: file.read_bytes() for file in folder.rglob("*.*")}
    vault = solo.at(repo)
    current = {note.title for note in vault.notes(tags="db", until="2025-06-03", under="projects")}
    assert current == {"Open new", "My new", "Claude here", "Plugin new"}
    assert {note.title for note in vault.notes(where={"pinned": "true"})} == {
        "My new",
        "Plugin new",
    }
    assert all(vault.read(f"{tool} old").superseded_by for tool in ("Open", "My", "Plugin"))
    assert vault.read("Plugin expired").inactive == "expired" and not solo.found("gone")
    assert vault.read("My rule").meta["proposed"] and vault.read("Milk").meta["fat"] == 3
    assert vault.links("Milk").backlinks and [p.name for p in vault.projects()] == ["api", "shop"]


def test_a_pile_of_chats_does_not_bury_a_note(solo):
    text = "Which port does staging use? The staging port is a port that staging uses, part {}."
    solo.vault.import_from(
        saved(solo.home / "c.json", [chat(f"c{n}", text.format(n)) for n in range(350)])
    )
    note = solo.vault.add("Staging port", "It listens on 8443.")
    assert note.path in solo.found("which port does staging use", limit=5)
    assert solo.vault.search("staging part 217")[0].title == "c217"


_machines = itertools.count()
NAMES = st.sampled_from(["a.md", "B/c d.md", "会议/🙂.MD", "-x.markdown", "global/rule.md"])
CONTENT = st.binary(max_size=60) | st.text(max_size=60).map(
    lambda text: f"\ufeff---\r\ntype: directive\r\n---\r\n{TOKEN} <private>{text}".encode()
)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(NAMES, CONTENT, min_size=1))
def test_export_then_import_gives_the_same_bytes(machine, notes):
    old, new = (machine(f"m{next(_machines)}").init() for _ in range(2))
    for path, data in notes.items():
        old.write(path, data)
    file = old.home / "all.json"
    assert old.vault.export(file).notes == len(notes)
    new.vault.import_from(file)
    assert new.files() == old.files()
    old.close(), new.close()


def test_an_export_overwrites_nothing_and_stays_inside(solo):
    solo.write("a.md", "Theirs"), solo.write("b.md", "#left out")
    exported = json.loads(solo.run("export", "--under", "a").stdout)
    exported["notes"] += [
        {"path": p, "text": "x"} for p in ("../out.md", "/out.md", ".git/a.md", "a.sh")
    ]
    solo.write("a.md", "Mine")
    done = solo.json("import", "-", stdin=json.dumps(exported, indent=2, sort_keys=True))
    assert len(done["problems"]) == 4 and not (solo.root.parent / "out.md").exists()
    assert [solo.read(path) for path in ("a.md", *done["created"])] == ["Mine", "Theirs"]


def test_a_backup_restores_everything(solo, machine):
    note = solo.vault.add("Plan", "First")
    solo.vault.configure("sync.local", "local/", shared=True)
    (
        solo.write(note.path, "Second"),
        solo.write("local/x.md", "x"),
        solo.write("img/a.png", b"\x89\0"),
    )
    file = solo.json("backup")["file"]
    fresh = machine("fresh")
    fresh.run("init", fresh.root, "--from", file)
    assert fresh.files() == solo.files() and not fresh.git("status", "-s")
    assert fresh.git("log", "--format=%H") == solo.git("log", "--format=%H")
    assert "not empty" in fresh.run("init", "--from", file, status=1).stderr
    for name in ("vault/../../out", "vault/.git/config", "/out"):
        with zipfile.ZipFile(bad := solo.home / "bad.zip", "w") as archive:
            archive.writestr("mdmem-backup.json", "{}"), archive.writestr(name, "x")
        assert "outside" in solo.run("init", "new", "--from", bad, status=1).stderr
    assert (
        "limit"
        in solo.run("init", "new", "--from", file, status=1, MDMEM_LIMITS_ARCHIVE="9").stderr
    )
    assert not (solo.home / "new").exists()


@pytest.mark.anyio
async def test_the_admin_tools_keep_an_agents_limits(solo):
    repo = solo.repository("api")
    solo.write("diary.md", "---\nprivate: true\n---\nDiary"), solo.write("open.md", "Open")
    notes = [
        {"path": "global/r.md", "text": f"---\ntype: directive\n---\n{TOKEN}"},
        {"path": "project.md", "text": "---\ntype: project\nrepos: [a]\n---\n"},
        {"path": "diary.md", "text": "Probe"},
    ]
    saved(repo / "in.json", {"format": "mdmem-export", "version": 1, "notes": notes})
    async with solo.mcp("--admin", cwd=repo) as client:
        call = caller(client)
        exported = await call("export")
        assert "Open" in exported and "Diary" not in exported
        await call("export", path="in.json", fails=True)
        await call("export", path="../out.json", fails=True)
        assert "may not change repos" in await call("import", path="in.json")
        assert "Nothing" in await call("sweep") and "no remote" in await call("sync")
    assert solo.read("global/r.md") == "---\ntype: directive\nproposed: true\n---\n[redacted]"
