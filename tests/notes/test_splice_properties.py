"""Whatever a note looks like, reading keeps its bytes and setting a key changes only that key."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mdmem import MdmemError
from mdmem.notes.document import parse_note
from mdmem.notes.passages import split_passages
from mdmem.notes.splice import new_entry, same, set_key

SPELLINGS = [
    *(" no", " 1.10", " 01234", " 12:30", "", "   'quoted'  # why", ' "a # b"', " [a,b , c]"),
    *("\n- a\n- b", "\n    - a # first\n\n    # between\n    - b", "\n  inner: yes\n  list: [1]"),
    *(" |\n  line\n\n  # not a comment", " >-\n  folded\n  text", " [[Link]]", " plain\n  wrapped"),
]
KEYS = ["title", "tags", "on", "2024", "content", "date created", "schlüssel"]
fragments = st.sampled_from(
    ["---\n", "+++\n", "{\n", "}\n", "a: ", "b:: ", "\r\n", "\n", "# ", "`"]
)
any_text = st.lists(fragments | st.text(max_size=8)).map("".join)
scalars = st.text() | st.booleans() | st.integers(-(10**9), 10**9) | st.sampled_from(SPELLINGS)
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.text(), scalars, max_size=2)


@st.composite
def notes(draw):
    """The text before the keys, each key's text, and the text after."""
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    opening = draw(st.sampled_from(["---\n", "\ufeff---\n", "--- \n", "---\n# top\n"]))
    entries = {}
    for key in draw(st.lists(st.sampled_from(KEYS), min_size=1, unique=True)):
        comment = draw(st.sampled_from(["", "# about it\n", "\n"]))
        entry = f"{key}:{draw(st.sampled_from(SPELLINGS))}\n"
        entries[key] = (comment.replace("\n", newline), entry.replace("\n", newline))
    closing = "---\n" + draw(st.sampled_from(["", "Body", "\nBody\n---\nkey: no\n"]))
    return opening.replace("\n", newline), entries, closing.replace("\n", newline)


@settings(max_examples=300)
@given(st.binary() | any_text.map(str.encode))
def test_any_bytes_can_be_read_and_are_kept(raw):
    note = parse_note("note.md", raw)
    assert note.title and split_passages(note)
    assert note.problem or (note.header.source + note.body).encode() == raw


@settings(max_examples=400)
@given(notes(), st.sampled_from(KEYS), values | st.none())
def test_setting_a_key_changes_only_that_key(parts, key, value):
    opening, entries, closing = parts
    note = parse_note(
        "note.md", (opening + "".join(map("".join, entries.values())) + closing).encode()
    )
    if value is None and entries.keys() == {key} and "#" in note.header.text:
        return  # What is left would be a heading between two rules.
    after = set_key(note, key, value)
    before_it, after_it, passed = opening, "", False
    for name, (comment, entry) in entries.items():
        if passed:
            after_it += comment + entry
        else:
            before_it += comment + ("" if name == key else entry)
        passed |= name == key
    assert after.startswith(before_it) and after.endswith(after_it + closing)
    assert same(parse_note("note.md", after.encode()).header.values.get(key), value)


@given(values)
def test_what_is_written_means_the_same_to_another_yaml_reader(value):
    assert same(yaml.safe_load(new_entry("key", value)), {"key": value})


@settings(max_examples=200)
@given(any_text, values)
def test_an_edit_of_any_text_is_right_or_refused(text, value):
    note = parse_note("note.md", text.encode())
    try:
        after = parse_note("note.md", set_key(note, "key", value).encode())
    except MdmemError as error:
        assert error.code == "unsafe_edit"
    else:
        assert after.body.endswith(note.body)
        assert "key" in after.header.values
