"""The merger of one file: its outcomes, and the properties that make clones converge."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mdmem.merge.diff import differences
from mdmem.merge.files import merge_file
from mdmem.notes.document import parse_note


def merge(base, a, b, path="note.md"):
    sides = (None if base is None else base.encode(), a.encode(), b.encode())
    merged = merge_file(path, *sides)
    assert merged == merge_file(path, sides[0], sides[2], sides[1])
    return merged and (merged.data.decode(), merged.clash)


def header(*lines):
    return "---\n" + "".join(line + "\n" for line in lines) + "---\n"


@pytest.mark.parametrize(
    ("base", "a", "b", "merged", "clash"),
    [
        ("1\n2\n", "A\n2\n", "1\nB\n", "A\nB\n", None),
        ("x\n", "x\n- a\n", "x\n- b\n", "x\n- a\n- b\n", None),
        ("x\n", "x\n- a\n- s\n", "x\n- s\n- t\n", "x\n- a\n- s\n- t\n", None),
        ("x", "x\n\na", "x\n\nb", "x\n\na\n\nb", None),
        ("", "## A\n\nDone.\n", "## B\n\nDone.\n", "## A\n\nDone.\n## B\n\nDone.\n", None),
        ("", "```\na\n```\n", "```\nb\n```\n", "```\na\n```\n```\nb\n```\n", None),
        ("```\n1\n2\n```\n", "```\nA\n2\n```\n", "```\n1\nB\n```\n", "```\nA\nB\n```\n", None),
        (
            "```\n1\n```\n",
            "```\na\n```\n",
            "```\nb\n```\n",
            "```\na\n```\n```\nb\n```\n",
            "same-line",
        ),
        (
            "We do ship.\n",
            "We do not ship.\n",
            "I do ship.\n",
            "I do ship.\nWe do not ship.\n",
            "same-line",
        ),
        ("1\n2\n3\n", "1\n3\n", "1\nB\n3\n", "1\nB\n3\n", "same-line"),
        ("1\n2\n", "1\r\n2\r\n", "1\nB\n", "1\r\nB\r\n", None),
        ("1\r\n2\n3\n", "1\r\nA\n3\n", "1\r\n2\nB\n", "1\r\nA\nB\n", None),
        ("\ufeff1\n2\n", "\ufeffA\n2\n", "1\nB\n", "A\nB\n", None),
        (None, "# Day\n\n- a\n", "# Day\n\n- b\n", "# Day\n\n- a\n\n- b\n", None),
        (None, "1\n2\na\n3\n", "1\n2\nb\n3\n", "1\n2\na\nb\n3\n", "same-line"),
    ],
)
def test_bodies(base, a, b, merged, clash):
    assert merge(base, a, b) == (merged, clash)


@pytest.mark.parametrize(
    ("base", "a", "b", "merged", "clash"),
    [
        (
            ["a: 1", "b: 1"],
            ["a: 2 # mine", "b: 1"],
            ["a: 1", "# yours", "b: 2"],
            ["a: 2 # mine", "# yours", "b: 2"],
            None,
        ),
        (["s: new # was"], ["s: done # was"], ["s: new # is"], ["s: done # is"], None),
        (["s: new"], ["s: done"], ["s: new  # why"], ["s: done  # why"], None),
        (["s: new # was"], ["s: done # was"], ["s: new"], ["s: done"], None),
        (["s: new"], ["s: done # a"], ["s: new # b"], ["s: done # a # b"], None),
        (["s: 'a # b'"], ["s: 'a # c'"], ["s: 'a # b' # d"], ["s: 'a # c' # d"], None),
        (["t: [a]"], ["t: [a, b] # x"], ["t: [a, c] # y"], ["t: [a, b, c] # x # y"], None),
        (
            ["m:", "  a: 1", "  b: 1"],
            ["m:", "  a: 2", "  b: 1"],
            ["m:", "  a: 1", "  b: 1 # why"],
            ["m:", "  a: 2", "  b: 1 # why"],
            None,
        ),
        (
            ["m:", "  a: 1"],
            ["m:", "  a: 2"],
            ["m:", "  a: 1 # why"],
            ["# why", "m:", "  a: 2"],
            None,
        ),
        (["x: 0"], ["k: 1", "x: 0"], ["x: 0", "k: 1"], ["k: 1", "x: 0"], None),
        (["tags: [a, b]"], ["tags: [a, b, c]"], ["tags: [b, d]"], ["tags: [b, c, d]"], None),
        (
            ["tags:", "- a"],
            ["tags:", "- a", "- b # b"],
            ["tags:", "- a", "- c"],
            ["tags:", "- a", "- b # b", "- c"],
            None,
        ),
        (
            ["updated: 2020-01-01"],
            ["updated: 2022-01-01"],
            ["updated: 2021-01-01"],
            ["updated: 2022-01-01"],
            None,
        ),
        (
            ["x: 0"],
            ["x: 0", "accepted: 2022-01-01"],
            ["x: 0", "accepted: 2021-01-01"],
            ["x: 0", "accepted: 2021-01-01"],
            None,
        ),
        (
            ["s: new"],
            ["s: done"],
            ["s: open"],
            ["s: done", "merge_conflicts: {s: [open]}"],
            "same-key",
        ),
        (["s: new", "x: 0"], ["x: 0"], ["s: open", "x: 0"], ["s: open", "x: 0"], "same-key"),
        (
            ["x: 0"],
            ["private: false"],
            ["private: true"],
            ["private: true", "merge_conflicts: {private: [false]}"],
            "same-key",
        ),
    ],
)
def test_headers(base, a, b, merged, clash):
    assert merge(header(*base), header(*a), header(*b)) == (header(*merged), clash)


def test_toml_and_logseq_headers_merge_by_key():
    toml = "+++\ntags = {}\n+++\n".format
    assert merge(toml('["a"]'), toml('["a", "b"]'), toml('["a", "c"]')) == (
        toml('["a", "b", "c"]'),
        None,
    )
    assert merge("tags:: a\n", "tags:: a, b\n", "tags:: a, c\n") == ("tags:: a, b, c\n", None)


@pytest.mark.parametrize("value", ["1", "false", '"a"'])
@pytest.mark.parametrize("table", ["", "[search]\n"])
def test_a_toml_value_and_its_comment_both_apply(table, value):
    toml = f"+++\n{table}limit = {{}}\n+++\n".format
    merged = merge(toml("0 # was"), toml(f"{value} # was"), toml("0  # is"))
    assert merged == (toml(f"{value}  # is"), None)


def test_a_word_replaced_in_every_paragraph_merges_with_an_append():
    base = "".join(f"Paragraph {n} is about cats.\n\n" for n in range(700))
    replaced = base.replace("cats", "dogs")
    assert merge(base, replaced, base + "The end.\n") == (replaced + "The end.\n", None)


@given(*[st.lists(st.sampled_from("aab") | st.integers(0, 60).map(str), min_size=35)] * 2)
def test_the_differences_turn_one_text_into_the_other(a, b):
    patched = list(a)
    for old, new in reversed(list(differences(a, b))):
        patched[old] = b[new]
    assert patched == b


@given(st.randoms(use_true_random=True))
def test_edits_far_apart_in_a_long_note_both_apply(dice):
    lines = [dice.choice([f"line {n}\n", f"line {n}\n", "\n", "- same\n"]) for n in range(400)]
    lines[::10] = [f"## Section {n}\n" for n in range(40)]
    a, b, both = list(lines), list(lines), list(lines)
    for start in range(390, -1, -10):
        at, cut, new = start + dice.randint(1, 7), dice.randint(0, 2), [f"new {start}\n"]
        dice.choice([a, b])[at : at + cut] = both[at : at + cut] = new * dice.randint(0, 2)
    assert merge(*map("".join, (lines, a, b))) == ("".join(both), None)


def test_the_vaults_settings_merge_by_key():
    base = "format = 1\n"
    a, b = base + '[agents]\nhide = ["a/"]\n', base + '# Why\n[agents]\nhide = ["b/"]\n'
    text, clash = merge(base, a, b, ".mdmem/config.toml")
    assert 'hide = ["a/", "b/"]' in text and text.count("[agents]") == 1 and "# Why" in text
    assert clash is None


@pytest.mark.parametrize(
    ("path", "base", "a", "b"),
    [
        ("a.png", "\0", "\0a", "\0b"),
        ("a.md", header("t: a: b") + "x\n", header("t: a: b") + "y\n", header("t: a: b") + "z\n"),
        ("a.md", None, header("id: one"), header("id: two")),
        ("a.canvas", '{"a": 1}\n', '{"a": 2}\n', '{"a": 3}\n'),
        (
            "a.json",
            '{\n"a": 1,\n"z": 1\n}\n',
            '{\n"k": 1,\n"a": 1,\n"z": 1\n}\n',
            '{\n"a": 1,\n"k": 2,\n"z": 1\n}\n',
        ),
    ],
)
def test_what_must_stay_two_files(path, base, a, b):
    assert merge(base, a, b, path) is None


def test_separate_changes_to_json_merge():
    text = '{{\n"a": {},\n"b": {}\n}}\n'.format
    assert merge(text(1, 1), text(2, 1), text(1, 2), "a.json") == (text(2, 2), None)


LINES = ["\n", "\n", "same\n", "- item\n", "## Heading\n", "```\ncode\n```\n", "---\n", "| a |\n"]
ENTRIES = {
    "status": [" a", " b # why", " no", "", " [x]", "\n  deep: 1", " |\n  two\n  lines"],
    "tags": [" [a]", " [a, b]", " a, c", "\n- a\n- d", "\n  - e # why", ""],
    "updated": [" 2020-01-01", " 2021-01-01T00:00:00Z", " soon"],
    "map": ["\n  a: 1", "\n  a: 2\n  b: [1]", " {b: [2]}"],
}


@st.composite
def triples(draw):
    """A base, two versions made from it, and the lines that only those versions have."""

    def entries():
        keys = draw(st.lists(st.sampled_from(sorted(ENTRIES)), unique=True))
        return {key: f"{key}:{draw(st.sampled_from(ENTRIES[key]))}\n" for key in keys}

    def text(keys, lines):
        whole = "---\nid: n\n" + "".join(keys.values()) + "---\n" + "".join(lines)
        return whole.replace("\n", draw(st.sampled_from(["\n", "\n", "\r\n"])))

    keys = entries()
    lines = draw(
        st.lists(st.sampled_from(LINES) | st.integers(0, 9).map("line {}\n".format), max_size=10)
    )
    versions, added = [], []
    for side in "ab":
        own = list(lines)
        for number in range(draw(st.integers(0, 4))):
            at, cut = draw(st.integers(0, len(own))), draw(st.integers(0, 2))
            fresh = draw(st.sampled_from(["{}\n", "- {}\n", "```\n{}\n```\n", "## {}\n"]))
            more = draw(
                st.lists(st.sampled_from([*LINES, fresh.format(f"new-{side}{number}")]), max_size=3)
            )
            own[at : at + cut] = more
        changed = {
            key: value for key, value in (keys | entries()).items() if draw(st.integers(0, 7))
        }
        if draw(st.booleans()):
            changed["comment"] = f"# new-{side}-comment\n"
        versions.append(text(changed, own))
        added += [line for line in versions[-1].splitlines() if "new-" in line]
    return draw(st.sampled_from([text(keys, lines)] * 4 + [None])), *versions, added


@settings(max_examples=500)
@given(triples())
def test_merges_are_symmetric_lose_no_added_line_and_stay_valid(triple):
    base, a, b, added = triple
    text, _ = merge(base, a, b)
    assert set(added) <= set(text.splitlines())
    assert text.count("```") % 2 == 0
    note = parse_note("note.md", text.encode())
    assert not note.problem
    assert yaml.safe_load(note.header.text)["id"] == "n"


@given(triples())
def test_merging_with_an_unchanged_side_changes_nothing(triple):
    _, a, b, _ = triple
    assert merge(a, a, b) == merge(a, b, b) == (b, None)
    # Also when the other side changed nothing but its line endings.
    unix, edited = a.replace("\r\n", "\n"), b.replace("\r\n", "\n")
    assert merge(unix, unix.replace("\n", "\r\n"), edited) == (edited.replace("\n", "\r\n"), None)


@pytest.mark.parametrize(
    "shape",
    [
        "{}\n- took 10 mg\n",
        "{}\n\n- took 10 mg\n- slept\n",
        "{}:\n\n```\nmake\n```\n",
        "{}:\n\nDone.\n",
    ],
)
def test_a_line_that_two_appends_share_stays_under_each(shape):
    a, b = ("\n" + shape.format(day) for day in ("Monday", "Tuesday"))
    assert merge("x\n", "x\n" + a, "x\n" + b) == ("x\n" + a + b, None)
