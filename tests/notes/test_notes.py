"""Reading notes as people really write them."""

import json
import os
import sys

import pytest

from mdmem import MdmemError
from mdmem.config.settings import Settings
from mdmem.config.sources import OWN_VAULT
from mdmem.index.extract import read_chunk
from mdmem.index.record import ReadOptions
from mdmem.index.scan import scan
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.document import parse_note
from mdmem.notes.passages import split_passages

CLEAN = "---\ntitle: Port\ntags: [a, b]\n---\n\nStaging listens on 8443.\n"


def parse(text, path="note.md"):
    return parse_note(path, text.encode())


@pytest.mark.parametrize(
    "broken", ["title: Plan: phase two", "created: {{date}}", "date: 2024-02-30", "by:\n- @name"]
)
def test_a_broken_key_costs_only_itself(solo, broken):
    text = f"---\ntags: [kept]\n{broken}\nstatus: open\n---\nThe zebra crossing.\n"
    solo.write("note.md", text)
    (problem,) = solo.vault.index().problems
    assert problem.path == "note.md"
    assert f"line {3 + broken.count(chr(10))}" in problem.reason
    assert solo.found("zebra", tags="kept", where={"status": "open"}) == ["note.md"]
    assert solo.read("note.md") == text


def test_a_broken_header_refuses_a_metadata_edit_but_takes_text(solo):
    solo.write("note.md", text := "---\ntitle: Plan: phase two\n---\nBody\n")
    with pytest.raises(MdmemError, match=r"cannot be edited safely \(line 2"):
        solo.vault.edit("Plan: phase two", set={"status": "done"})
    solo.vault.edit("note", append="More")
    assert solo.read("note.md") == text + "\nMore\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip("\n"),
        CLEAN.replace("---\n", "--- \n"),
        "\n" + CLEAN,
        '+++\ntitle = "Port"\ntags = ["a", "b"]\n+++\n\nStaging listens on 8443.\n',
    ],
)
def test_ways_of_saving_read_alike_and_survive_an_edit(solo, saved):
    solo.write("note.md", saved)
    note = solo.vault.read("note")
    assert (note.title, note.tags, note.body.strip()) == ("Port", ("a", "b"), CLEAN[-25:-1])
    solo.vault.edit("note", set={"title": "Door"}, replace=("8443", "9000"))
    assert solo.read("note.md") == saved.replace("Port", "Door").replace("8443", "9000")


@pytest.mark.parametrize(
    "opening", ["A quokka paragraph.", "- a quokka\n- list", "# A quokka", "Note: a quokka"]
)
def test_text_between_two_rules_is_searchable(solo, opening):
    solo.write("note.md", f"---\n{opening}\n---\n\nThe rest.\n")
    (hit,) = solo.vault.search("quokka")
    if opening.startswith("#"):
        assert hit.title == "A quokka"
    else:
        assert hit.line == 2
    assert not solo.vault.index().problems


def test_values_stay_as_typed(solo):
    header = "title: no\nversion: 1.10\nzip: 01234\nat: 12:30\ncontent: c\non: d\n2024: e\n"
    solo.write("a.md", f"---\n{header}---\n")
    solo.write("b.md", "---\ntitle: 2024\nversion: 1.1\n---\n")
    typed = dict(line.split(": ") for line in header.splitlines())
    assert solo.vault.read("no").meta == typed
    assert solo.vault.read("2024").meta["title"] == "2024"
    for key, value in typed.items():
        assert [note.path for note in solo.vault.notes(where={key: value})] == ["a.md"]
    solo.vault.edit("a", set={"status": "ok"})
    assert solo.read("a.md") == f"---\n{header}status: ok\n---\n"


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("---\ntags: a, b\n---\n", ("a", "b")),
        ('---\ntags: "#a #b"\n---\n', ("a", "b")),
        ("---\ntags: [a, null, 7]\n---\n", ("a", "7")),
        ("---\nTags:\n  - a\n---\n", ("a",)),
        ("---\ntags:\n---\n", ()),
        ("Text #one, #a/b and #中文。 #[[two words]]", ("one", "a/b", "中文", "two words")),
        ("# Heading\n`#x` http://e.com/#y #12 [l](#z)\n```\n #w\n```\n", ()),
        ("tags:: a, [[b c]]\n\n- block", ("a", "b c")),
    ],
)
def test_tags(text, tags):
    assert parse(text).tags == tags


def test_logseq_properties_and_an_unquoted_link(solo):
    solo.write("page.md", "tags:: a, b\nalias:: c\n\n- A block\n")
    assert solo.vault.read("c").tags == ("a", "b")
    solo.vault.edit("c", tags="d")
    assert solo.read("page.md") == "tags:: a, b, d\nalias:: c\n\n- A block\n"
    note = parse("---\nrelated: [[Other]]\n---\n")
    assert note.header.values == {"related": "[[Other]]"}
    assert [link[:2] for link in note.links] == [("related", "Other")]


def test_odd_files_are_indexed_or_named_and_never_rewritten(solo):
    solo.write("latin.md", "Café aardvark".encode("latin-1"))
    solo.write("empty.md", "")
    solo.write("line.md", "word " * 1_000_000 + "needle")
    solo.write("solid.md", "x" * 1_000_000)
    named = ["latin.md"]
    if sys.platform == "linux":  # The others refuse a name that is not UTF-8.
        solo.write(os.fsdecode(b"caf\xe9.md"), "unnamed")
        named.insert(0, "caf\\xe9.md")
    solo.write("fine.md", "An ordinary aardvark.")
    before = solo.files()
    report = solo.vault.index()
    assert [problem.path for problem in report.problems] == named
    assert sorted(solo.found("aardvark")) == ["fine.md", "latin.md"]
    assert (solo.found("needle"), solo.found("empty")) == (["line.md"], ["empty.md"])
    with pytest.raises(MdmemError, match="not UTF-8"):
        solo.vault.edit("latin", append="x")
    solo.sync()
    assert solo.files() == before
    assert solo.git("status", "--porcelain") == ""


def test_each_name_is_a_note_of_its_own(solo):
    names = ["a b.md", "a_b.md", "a-b.md", "🙂.md", "50%.md", "-x.md", "NOTE.MD", "x.markdown"]
    if os.name != "nt":
        names += [":colon.md", "st*r.md", 'qu"ote.md']
    for name in names:
        solo.write(name, f"In {name}\n")
    assert [note.path for note in solo.vault.notes()] == sorted(names)
    for name in names:
        assert solo.vault.edit(name, append="More").body == f"In {name}\n\nMore\n"
        assert len(solo.vault.history(name)) == 2
    assert solo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "header",
    [
        "a: " + "[" * 100_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "private: true\nbig: " + "x" * 300_000,
    ],
    ids=["deep", "aliases", "large"],
)
def test_headers_are_bounded(header):
    note = parse(f"---\n{header}\n---\nBody\n")
    assert note.problem.startswith("frontmatter, line")
    assert note.body == "Body\n"
    assert note.private == header.startswith("private")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-14", "2026-03-14T00:00:00Z"),
        ("2026-03-14 09:30 +0100", "2026-03-14T08:30:00Z"),
        ("2026/3/4", "2026-03-04T00:00:00Z"),
        ("[[2026-03-14]]", "2026-03-14T00:00:00Z"),
        ("Saturday, March 14th 2026", "2026-03-14T00:00:00Z"),
        (1773480600, "2026-03-14T09:30:00Z"),
        (1773480600000, "2026-03-14T09:30:00Z"),
    ],
)
def test_dates(written, meant):
    assert timestamp(read_date(written)) == meant


def test_an_ambiguous_date_is_named_not_guessed():
    note = parse("---\ntitle: x\ndate: 01/02/2024\n---\n")
    assert note.created is None
    assert "line 3: 01/02/2024 could be day or month first" in note.problem


def test_a_date_comes_from_the_header_the_name_git_then_the_disk(solo, monkeypatch):
    solo.write("2020-01-02 keyed.md", "---\ndate created: 2019-05-06\n---\n")
    solo.write("2020_01_02.md", "A journal")
    solo.write("old.md", "Committed long ago")
    solo.git("add", "-A")
    solo.git("commit", "-m", "Old", "--date", "2021-03-04T00:00:00Z")
    solo.vault.move("old", "renamed.md")
    os.utime(solo.write("loose.md", "Never committed"), (1.65e9, 1.65e9))
    created = [note.created[:10] for note in solo.vault.notes(order="created")]
    assert created == ["2022-04-15", "2021-03-04", "2020-01-02", "2019-05-06"]


def test_passages_know_their_lines_and_headings():
    filler = "Wörter füllen den Absatz. " * 20
    note = parse(f"---\nid: x\n---\n# Top\n\n{filler}\n\n## Inner\n\n{filler}\n")
    first, second = split_passages(note)
    assert (first.line, first.headings) == (4, ((1, "Top"),))
    assert (second.line, second.headings) == (8, ((1, "Top"), (2, "Inner")))


def test_a_section_and_a_range_of_lines(solo):
    solo.write("a.md", "---\nid: x\n---\n# A\n## B\none\n### C\ntwo\n## D\nthree\n")
    section = solo.vault.read("a", section="b")
    assert (section.line, section.body) == (5, "## B\none\n### C\ntwo\n")
    assert solo.vault.read("a", lines="9:").body == "## D\nthree\n"
    with pytest.raises(MdmemError, match="its sections are: A, B, C, D"):
        solo.vault.read("a", section="Z")


def test_python_frontmatters_own_samples(shared):
    results = sorted((shared / "data" / "frontmatter").rglob("*.result.json"))
    assert len(results) == 11
    for result in results:
        stem = result.name.removesuffix(".result.json")
        (sample,) = (file for file in result.parent.glob(f"{stem}.*") if file != result)
        note = parse_note("sample.md", sample.read_bytes())
        assert {**note.header.values, "content": note.body.strip()} == json.loads(
            result.read_text("utf-8")
        )


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *[(start, "a") for start in ("[[a|", "](<", "[a]: <", "# ")],
        *[("", piece) for piece in ("[[", "](", "<p>x\n\n", " ", "#[[", "> ", "`")],
        *[("x\nalias:: ", "a,"), ("```\n", "pub "), ("---\nk: v\n", "\n"), ("---\nk: v\nx", " ")],
    ],
)
def test_a_megabyte_of_any_shape_is_read(tmp_path, start, repeated):
    """Were any of these quadratic, it would take hours, and its record would be gigabytes."""
    for size in (200_000, 1_000_000):
        text = start + repeated * (size // len(repeated)) + "\n---\n"
        (tmp_path / "a.md").write_bytes(text.encode())
        limits = ReadOptions(Settings.limits_note, Settings.limits_frontmatter, 0, OWN_VAULT, None)
        record = read_chunk(str(tmp_path), list(scan(tmp_path)), limits)["a.md"].record
        assert sum(len(str(row)) for row in record.passages) < 10 * size
