"""What `bench/fuzz.py` feeds, with seeds. Only a documented exception may escape a parser."""

import json
import re
from contextlib import suppress
from datetime import date
from functools import cache
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

from mdmem import open_vault
from mdmem.clients import jsonc
from mdmem.clients.hook import read_report
from mdmem.clients.payloads import ADAPTERS
from mdmem.config.settings import VAULT_CONFIG, Settings
from mdmem.documents import tables
from mdmem.errors import MdmemError
from mdmem.index.languages import ENGLISH
from mdmem.merge.files import merge_file
from mdmem.notes import periods, splice
from mdmem.notes.document import encoded, parse_note
from mdmem.notes.header import BOM
from mdmem.notes.names import is_note, is_safe
from mdmem.notes.note import to_note
from mdmem.notes.templates import render_note
from mdmem.privacy.redaction import Redactor
from mdmem.search.query import correct_typos, word_query
from mdmem.transfer import composing, formats
from mdmem.transfer.incoming import Incoming
from mdmem.transfer.items import Item, Unknown

SIDES = "\x1e"


def text_of(data):
    return data.decode(errors="replace")


def notes(data):
    note = parse_note("a.md", data)
    assert note.text == note.header.source + note.body
    json.dumps([to_note(note).meta, note.problem, note.private, note.files])
    if not note.is_text:
        return
    for key, value in (("title", "A: b"), ("tags", ["a", "b"]), ("tags", None), ("id", 7)):
        with suppress(MdmemError):
            after = parse_note("a.md", splice.set_key(note, key, value).encode())
            assert after.body.strip() == note.body.strip() or value is None
    with suppress(MdmemError):
        splice.add_tags(note, ("new",))
    splice.touch(note)
    splice.set_body(note, "Text")
    assert splice.append(note, "- more").startswith(note.text)
    splice.typed_value("key", note.text)


def links(data):
    note = parse_note("a.md", data)
    for link in note.links:
        assert 0 <= link.start < link.end <= len(note.text)


@cache
def vault_in(home):
    (folder := home / "notes").mkdir()
    texts = [
        *NOTES,
        LINKS,
        "Der Hund ist in dem Haus und er ist da",
        "会议记录 v1.2 a_b C++ 4f2a9c1",
    ]
    for number, text in enumerate(texts):
        (folder / f"{number}.md").write_bytes(text.encode())
    return open_vault(folder)


def queries(data):
    text = text_of(data)
    hits = vault_in(Path.home()).search(text, mode="keyword", expand="section")
    assert len({hit.path for hit in hits}) == len(hits)
    word_query(text, ENGLISH, correct_typos(text[:12], lambda word: len(word) == 4), {})
    if found := periods.find_period(text, date(2026, 3, 1)):
        assert found[0].first <= found[0].last
    with suppress(MdmemError):
        first, last = periods.read_bounds(text, date(2026, 3, 1))
        assert first <= last


def hooks(data):
    redact = Redactor(())
    redact(text_of(data), 200).encode()
    # Antigravity's payload names a file to read, which must not be one of the fuzzer's choosing.
    if b"transcriptPath" in data:
        return
    for client in ADAPTERS:
        with suppress(MdmemError):
            for event in read_report(client, data, "PostToolUse", 1 << 20).events:
                json.dumps(redact.within(list(event)))


def imported(view, incoming):
    """Whatever an export holds, its note has a safe name and a header that reads back."""
    try:
        header, text = composing.composed(view, incoming, "h")
        name = composing.name_for(view, incoming, header)
        note = parse_note(name, encoded(render_note(Path.home(), header, text)))
    except formats.ODD_SHAPE:  # `import` reports these for the entry.
        return
    assert is_safe(name) and is_note(name)
    assert not note.header.problem and note.id == header["id"] and not note.get("repos")


def importers(data):
    view = SimpleNamespace(redact=Redactor(()), settings=Settings())
    names = ("a.json", "a.jsonl", "a.md")

    def beside(name):
        if name not in names:
            raise FileNotFoundError(name)
        return BytesIO(data)

    for name in names:
        with suppress(MdmemError, Unknown):
            item = Item(name, len(data), 0, beside)
            for each in formats.read_item(item, view.settings, Path.home()):
                if isinstance(each, Incoming):
                    imported(view, each)


def table(data):
    tables.table(tables.csv_rows(text_of(data)))


def json_with_comments(data):
    text = text_of(data)
    try:
        root = jsonc.parse(text)
    except json.JSONDecodeError:
        return
    if isinstance(root.value, dict | list):
        edited = jsonc.insert(text, root, "new" if isinstance(root.value, dict) else None, [1])
        parent = jsonc.parse(edited)
        assert parent.members[-1].node.value == [1]
        undone = jsonc.parse(jsonc.remove(edited, parent, parent.members[-1]))
        assert splice.same(undone.value, root.value)
    for member in root.members:
        assert len(jsonc.parse(jsonc.remove(text, root, member)).members) == len(root.members) - 1
        jsonc.parse(jsonc.replace(text, member.node, {"a": 1}))


def merger(data):
    base, a, b, *_ = (*data.split(SIDES.encode()), b"", b"")
    for path in ("a.md", "a.txt", VAULT_CONFIG):
        assert merge_file(path, base or None, a, b) == merge_file(path, base or None, b, a)
    notes = [parse_note("a.md", side.replace(b"\r\n", b"\n")) for side in (base, a, b)]
    if all(note.is_text for note in notes):
        merged = merge_file("a.md", base or None, a, b)
        assert merged or re.search(rb"---|\+\+\+|::|\{", data), "only a header keeps two files"
        words = [word for note in notes[1:] for word in note.body.removeprefix(BOM).split()]
        for word in map(str.encode, words if merged else ()):
            assert word in base or word in merged.data, "a word that one side added is lost"


NOTES = [
    "---\ntitle: A # c\ntags:\n  - a\n  - c\nupdated: 2026-03-14\nx: &a {b: [1]}\n---\n# H\n#tag\n",
    "---\r\n'id': 1\r\ntags: [a]\r\n? title\r\n: |\r\n  b\r\nupdated: 1700000000\r\n---\r\n- a",
    '+++\ntitle = "A"\ntags = ["a"]\nupdated = 2026-03-14T10:00:00Z\n[id]\na = 1\n+++\nText\n',
    "title:: A\ntags:: a, [[b]]\n\n- block\n  alias:: c\n",
    '{\n"title": "A"\n}\nText\n',
]
LINKS = '---\nup: "[[a]]"\nsee: [b.md]\n---\n![[a#b|c.d]] [x](<a b.md#c>) `[[no]]`\n[r]: a%20b.md\n'
TALK = {"role": "user", "content": [{"type": "text", "text": "Hi"}]}
PAYLOADS = [
    {
        "tool_name": "Bash",
        "tool_input": {"command": "cd a && make"},
        "tool_response": {"stdout": "x"},
    },
    {
        "tool_name": "apply_patch",
        "tool_input": '{"input": "*** Add File: a"}',
        "error": "Exit code 1",
    },
    {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "prompt": "<private>a</private> key=1",
    },
    {"event": "tool", "toolCall": {"name": "Write", "args": {"file_path": "a"}}},
]
MESSAGE = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Hi"]}}
EXPORTS = [
    [{"id": "1", "create_time": 1e9, "current_node": "a", "mapping": {"a": {"message": MESSAGE}}}],
    [{"uuid": "1", "name": "A", "chat_messages": [{"sender": "human", "text": "Hi"}]}],
    {"type": "user", "sessionId": "s", "cwd": "/a", "timestamp": "2026-03-14", "message": TALK},
    {"chunkedPrompt": {"chunks": [{"role": "user", "text": "Hi"}]}},
    {"version": 1, "memories": [{"id": "1", "content": "A", "tags": ["a"]}]},
    {"observations": [{"id": 1, "title": "A", "narrative": "B"}]},
]
MERGES = [
    *(SIDES.join([note, note.replace("a", "b"), note.replace("A", "C") + "d\n"]) for note in NOTES),
    SIDES.join(["format = 1\n", "format = 2\n[a]\nb = 1\n", "format = 3\n[a]\nb = 2\n"]),
    SIDES.join(["a\nb\nc\n", "a\nx\n\nc\n", "c\na\ny\n"]),
]
TARGETS = {
    "notes": (notes, NOTES),
    "links": (links, [LINKS, *NOTES]),
    "queries": (queries, ['"a b" v1.2 since 3 May 2020', "7d", "2 weeks ago", "2026-03-14T10:00Z"]),
    "hooks": (hooks, [json.dumps(payload) for payload in PAYLOADS]),
    "importers": (importers, [*(json.dumps(export) for export in EXPORTS), *NOTES]),
    "tables": (table, ['sep=;\na;"b\nc"\n1;2\n', "Title\n\na,b\r\n1,2|3\r\n"]),
    "jsonc": (
        json_with_comments,
        ['{\n  // c\n  "a": [1, {}], /* d */\n  "b": "\\"",\n}', "[1,2]"],
    ),
    "merger": (merger, MERGES),
}
