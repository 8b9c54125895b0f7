"""Each part of an imported source is in a note as it was written, or counted in the report."""

import json
import sqlite3
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdmem import MdmemError
from mdmem.capture.omissions import Omitted
from mdmem.config.settings import Settings
from mdmem.privacy.redaction import Redactor
from mdmem.transfer import chatgpt, composing, formats
from mdmem.transfer.incoming import Incoming, Origin
from mdmem.transfer.items import file_item

WHEN = "2026-03-14T10:00:00Z"


def composed(new):
    view = SimpleNamespace(redact=Redactor(()), settings=Settings())
    header, text = composing.composed(view, new, "hash", view.redact)
    return SimpleNamespace(header=header, text=text, origin=new.origin)


def read_file(file):
    """Return the notes that a file becomes, and the counts of the rest."""
    notes, omitted = [], {}
    for each in formats.read_item(file_item(file, file.name), Settings(), file.parent):
        if isinstance(each, Omitted):
            omitted[each.kind] = omitted.get(each.kind, 0) + each.number
        else:
            assert isinstance(each, Incoming)
            notes.append(composed(each))
            omitted |= each.talk.omissions(Settings()) if each.talk else {}
    return notes, {kind: count for kind, count in omitted.items() if count}


@pytest.fixture
def read(tmp_path):
    def read(*values, name="in.json"):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        lines = (each if isinstance(each, str) else json.dumps(each) for each in values)
        file.write_bytes("\n".join(lines).encode())
        return read_file(file)

    return read


@pytest.fixture
def read_tables(tmp_path):
    def read(**tables):
        with closing(sqlite3.connect(tmp_path / "in.db")) as db, db:
            for name, rows in tables.items():
                db.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
                marks = ", ".join(f":{key}" for key in rows[0])
                db.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
        return read_file(tmp_path / "in.db")

    return read


def said(*parts, role="assistant", to="all", **content):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"author": {"role": role}, "recipient": to, "content": content, "create_time": 1.7e9}


def gpt(*messages):
    mapping = {str(at): {"parent": str(at - 1), "message": m} for at, m in enumerate(messages)}
    return {"id": "c", "title": "Chat", "mapping": mapping, "current_node": str(len(messages) - 1)}


def claude(*blocks, **more):
    message = {"sender": "assistant", "created_at": WHEN, "content": list(blocks), **more}
    return {"uuid": "c", "name": "Chat", "chat_messages": [message]}


def record(kind, content=None, **more):
    about = {"type": kind, "sessionId": "s", "cwd": "/src/api", "timestamp": WHEN}
    return about | (more or {"message": {"content": content}})


CREATE = said(
    json.dumps({"name": "Plan", "type": "document", "content": "Leave on Monday"}),
    to="canmore.create_textdoc",
)


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (None, "Wrote `Plan`:\n\n```\nLeave on Monday\n```"),
        (
            '{"updates": [{"pattern": ".*", "replacement": "Stay"}]}',
            "Wrote `Plan`:\n\n```\nStay\n```",
        ),
        (
            '{"updates": [{"pattern": "Mon", "replacement": "Fri"}]}',
            "In `Plan`, replaced:\n\n```\nMon\n```\n\nwith:\n\n```\nFri\n```",
        ),
        ('{"comments": [{"pattern": "Mon", "comment": "Too early"}]}', "- Too early"),
        ('{"updates": [{"replacement": "Cut sh', "Cut sh\n```"),
    ],
    ids=["new", "rewritten", "edited", "commented", "stopped"],
)
def test_a_canvas_is_kept(read, call, shown):
    later = [said(to="canmore.update_textdoc", content_type="code", text=call)] if call else []
    (note,), _ = read(gpt(CREATE, *later))
    assert note.text.endswith(shown)


@pytest.mark.parametrize(
    ("marker", "shown"),
    [
        ('entity\ue202["city","Bergen","in Norway"]', "Bergen"),
        ("url\ue202the map\ue202https://example.com/m", "[the map](https://example.com/m)"),
        ("products\ue202" + "x" * 600, ""),
    ],
    ids=["entity", "link", "long"],
)
def test_a_marker_becomes_its_words(read, marker, shown):
    (note,), _ = read(gpt(said(f"See \ue200{marker}\ue201 now")))
    assert note.text.endswith(f"See {shown} now")


def test_the_rest_of_a_chatgpt_chat_is_counted(read):
    chat = gpt(
        said({"content_type": "image_asset_pointer"}, "What is it?", role="user"),
        said(content_type="thoughts", thoughts=[]),
        said(content_type="hologram"),
        said("query", to="web"),
        said("found", role="tool"),
        said("A fjord\ue200cite\ue202turn0search1\ue201"),
    )
    chat["mapping"]["other"] = {"parent": "0", "message": said("A lake")}
    kinds = ["image", "reasoning", "block: hologram", "tool call", "tool result", "citation"]
    assert read(chat)[1] == dict.fromkeys([*kinds, "message that was redone"], 1)


def test_files_that_claude_wrote_are_kept(read):
    calls = {
        "create_file": {"path": "/out/a.py", "file_text": "PORT = 80"},
        "str_replace": {"path": "/out/a.py", "old_str": "80", "new_str": "8443"},
    }
    blocks = ({"type": "tool_use", "name": name, "input": given} for name, given in calls.items())
    (note,), _ = read(claude(*blocks))
    assert "```\nPORT = 80\n```" in note.text and note.text.endswith("with:\n\n```\n8443\n```")


def test_the_rest_of_a_claude_chat_is_counted(read):
    blocks = ({"type": kind} for kind in ("thinking", "tool_use", "hologram"))
    _, omitted = read(claude(*blocks, text="Hello", files=[{"file_name": "a.pdf"}]))
    assert omitted == {"reasoning": 1, "tool call": 1, "block: hologram": 1, "attached file": 1}


PROJECT = {"uuid": "p1", "name": "Garden", "prompt_template": "Use metric units", "docs": []}


@pytest.mark.parametrize("in_a_list", [True, False])
def test_claudes_memories_become_notes(read, in_a_list):
    read(PROJECT, name="projects/p1.json")
    held = {
        "conversations_memory": "Lives in Bergen",
        "project_memories": {"p1": "Grows kale"},
        "memory_files": [{"path": "/people/kari.md", "content": "A sister"}],
    }
    notes, _ = read([held] if in_a_list else held)
    assert {note.header["title"]: note.text for note in notes} == {
        "Claude.ai's memory": "Lives in Bergen",
        "Claude.ai's memory of Garden": "Grows kale",
        "Claude.ai's memory: people/kari": "A sister",
    }


def test_a_claude_project_brings_its_instructions_and_documents(read):
    notes, _ = read([PROJECT | {"docs": [{"filename": "beds.md", "content": "Four beds"}]}])
    assert {note.header["title"]: note.text for note in notes} == {
        "Garden": "## Instructions\n\nUse metric units",
        "Garden: beds.md": "Four beds",
    }


def test_takeout_counts_what_is_no_prompt(read):
    entry = {"header": "Gemini Apps", "title": "Prompted Hello", "time": WHEN}
    _, omitted = read([entry, entry | {"title": "Gave feedback"}, entry | {"header": "Maps"}])
    assert omitted == {"activity that is no prompt": 1, "activity in another Google product": 1}


@pytest.mark.parametrize("title", ["提示\uff1a你好 世界", "你好"])
def test_an_answered_prompt_is_kept_whatever_comes_before_it(read, title):
    entry = {"header": "Gemini", "title": title, "time": WHEN, "safeHtmlItem": [{"html": "Hi"}]}
    (note,), _ = read([entry])
    assert note.header["title"].startswith("你好")


@pytest.mark.parametrize("layout", ["{}\r{}", "[{}, {}]"], ids=["CR", "array"])
def test_a_transcript_that_was_saved_another_way_is_read(read, layout):
    records = record("user", "Fix it"), record("assistant", "Done")
    (note,), _ = read(layout.format(*map(json.dumps, records)))
    assert note.text.endswith("Fix it\n\nDone")


def test_a_queued_prompt_is_kept(read):
    queued = {"type": "queued_command", "prompt": "Rename the flag too"}
    (note,), _ = read(record("user", "Fix it"), record("attachment", attachment=queued))
    assert "Rename the flag too" in note.text


def test_the_rest_of_a_transcript_is_counted(read):
    search = {"type": "tool_use", "id": "t", "name": "Grep", "input": {}}
    _, omitted = read(
        record("user", "Fix it<system-reminder>Be brief</system-reminder>"),
        record("assistant", [{"type": "thinking"}, search]),
        record("user", [{"type": "tool_result", "tool_use_id": "t"}]),
        record("attachment", attachment={"type": "date"}),
        {"type": "hologram"},
        '{"type": "assis',
    )
    kinds = ["reasoning", "tool call", "attachment: date", "record: hologram", "damaged record"]
    assert omitted == dict.fromkeys([*kinds, "context that the client added"], 1)


def test_a_sessions_id_is_not_taken_for_a_secret(read):
    session = "7c1f0b52-9e4d-4a83-b6f1-2d5e8a90c374"
    (note,), _ = read(record("user", "Fix it") | {"sessionId": session})
    assert note.header["session"] == session


WRITE = {"type": "tool", "name": "write", "state": {"input": {"path": "port.txt"}}}
MESSAGES = [
    {"type": "user", "time": {"created": WHEN}, "text": "Move the port"},
    {"type": "assistant", "content": [WRITE, {"type": "text", "text": "Moved."}]},
    {"type": "shell", "command": "make", "exit": 2},
]
SESSION = "Move the port\n\n- Edited `port.txt`\n- `make`: failed\n\nMoved."


def message_rows(messages):
    return [
        {"id": at, "session_id": "s", "seq": at, "type": each["type"], "data": json.dumps(each)}
        for at, each in enumerate(messages)
    ]


def test_opencode_2s_database_is_read(read_tables):
    sessions = [{"id": "s", "directory": "/src/api"}]
    (note,), _ = read_tables(session_v2=sessions, session_message=message_rows(MESSAGES))
    assert note.text.endswith(SESSION) and note.origin == Origin("/src/api")


def test_opencode_2s_unfinished_answer_is_read(read_tables):
    part = json.dumps({"type": "text", "text": "So far"})
    (note,), _ = read_tables(
        session_v2=[{"id": "s"}],
        session_message=message_rows([MESSAGES[0], {"type": "assistant", "content": []}]),
        session_part=[{"message_id": 1, "session_id": "s", "ordinal": 0, "data": part}],
    )
    assert note.text.endswith("So far")


def test_opencode_2s_export_is_read(read):
    info = {"id": "s", "location": {"directory": "/src/api"}}
    (note,), _ = read({"info": info, "messages": MESSAGES})
    assert note.text.endswith(SESSION) and note.origin == Origin("/src/api")


def observation(project, *files):
    return {"id": 1, "title": "Seen", "project": project, "files_read": json.dumps(files)}


@pytest.mark.parametrize(
    ("project", "file"),
    [
        ("api", "/srv/api/api/db.py"),
        ("api", "/home/api/code/api/api/db.py"),
        ("api", "C:\\Users\\kari\\api\\api\\db.py"),
        ("api/fix", "/srv/api/.claude/worktrees/fix/api/db.py"),
    ],
)
def test_claude_mems_paths_are_within_the_project(read_tables, project, file):
    (note,), omitted = read_tables(observations=[observation(project, file, "a.py", "/etc/hosts")])
    assert note.header["files"] == ["api/db.py", "a.py"] and omitted == {"name of a file": 1}


def test_claude_mems_worktree_belongs_to_its_parent(read_tables):
    (note,), _ = read_tables(observations=[observation("api/fix")])
    assert note.origin == Origin(name="api")


def test_claude_mems_export_is_read_like_its_database(read, read_tables):
    rows = [observation("api")]
    prompts = [{"content_session_id": "s", "prompt_text": "Fix it", "created_at": WHEN}]
    exported, _ = read({"totalObservations": 1, "observations": rows, "prompts": prompts})
    stored, _ = read_tables(observations=rows, user_prompts=prompts)
    assert [note.header["id"] for note in exported] == [note.header["id"] for note in stored]


@pytest.mark.parametrize(
    ("comment", "kind"),
    [("kind:directive", "directive"), ("tags:tone", "directive"), ("tags:tone, kind:fact", "fact")],
)
def test_a_notebooks_kind_is_its_type_and_spoils_no_other_key(read, comment, kind):
    line = f"- [2026-03-14 12:00] Be brief <!-- id:a, ttl:2w, {comment} -->"
    (note,), _ = read(line, name="global.md")
    assert note.header["type"] == kind and note.header["forget_after"]
    assert note.header["tags"] in ([], ["tone"])


def test_a_notebook_of_a_repository_with_no_remote_goes_by_its_name(read):
    (note,), _ = read("<!-- key: git:local:api -->", "- [2026-03-14 12:00] Tabs", name="git_api.md")
    assert note.origin == Origin(name="api")


@pytest.mark.parametrize("text", ["# Global Memory\n\n", "# Memory: api\n\n<!-- key: git:a/b -->"])
def test_an_empty_notebook_makes_no_note(read, text):
    assert read(text, name="memory/global.md") == ([], {})


def test_a_memory_index_with_text_of_its_own_is_kept(read):
    (note,), _ = read("- [Tabs](tabs.md)", "Staging is on 8443.", name="memory/MEMORY.md")
    assert "Staging is on 8443." in note.text


LINES = ["# Title", "#include <a>", "    #define X", "see #general", "- ```", "```", "a  ", "", "b"]
LINES += ["<system-reminder>quoted</system-reminder>"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=6).map("\n".join))
def test_a_chats_text_is_unchanged(text):
    text = text.strip("\n") + "."
    note = composed(chatgpt.conversation(gpt(said(f"{text}\nWhy?", role="user"), said(text))))
    quoted = [line[2:] for line in note.text.split("\n") if line.startswith(">")]
    assert "\n".join(quoted) == f"{text}\nWhy?" and f"> Why?\n\n{text}" in note.text


@pytest.mark.parametrize(
    ("answer", "added"), [("````\ncut", "\n````"), ("- ```\n  whole\n  ```", "")]
)
def test_only_an_open_fence_is_closed(read, answer, added):
    (note,), _ = read(gpt(said(f"# Code\n{answer}")))
    assert note.text.endswith(f"\n\n# Code\n{answer}{added}")


def test_the_report_counts_by_kind(solo):
    with zipfile.ZipFile(file := solo.home / "export.zip", "w") as archive:
        chat = claude({"type": "hologram"}, {"type": "thinking"}, text="Hello")
        archive.writestr("conversations.json", json.dumps([chat, claude() | {"uuid": "empty"}]))
        archive.writestr("cut.json", json.dumps([chat, chat])[:-20])
        archive.writestr("photo.png", "PNG")
    line = "Not kept: empty conversation (1), reasoning (1), block: hologram (1), file: .png (1)."
    assert line in solo.run("import", file, "--dry-run").stdout


def test_an_export_that_gives_no_note_says_why(solo):
    with zipfile.ZipFile(file := solo.home / "export.zip", "w") as archive:
        archive.writestr("conversations.json", "[]")
    (warning,) = solo.vault.import_from(file).warnings
    assert warning.startswith("conversations.json gave no note, as it has no conversations")


def test_a_folder_that_gives_no_note_says_why(solo):
    (folder := solo.home / "in").mkdir()
    (folder / "s.jsonl").write_text('{"type": "summary", "leafUuid": "u"}\n')
    with pytest.raises(MdmemError, match=r"s\.jsonl gave no note, as it holds only .*summary"):
        solo.vault.import_from(folder)
