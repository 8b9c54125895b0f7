"""Queries as people type them: starts of words, operators and comparisons."""

import pytest


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("kube", "We moved to Kubernetes in spring."),
        ("epidem*", "An epidemiological survey."),
        ("kamera", "Die Videokamera ist in der Tasche und sie ist nicht geladen."),
        ("\u06a9\u062a\u0627\u0628", "قرأت الكتاب أمس"),
    ],
)
def test_a_part_of_a_word_finds_it(solo, query, text):
    solo.write("a.md", text)
    solo.write("b.md", "Something else entirely.")
    assert solo.found(query) == ["a.md"]


def test_a_whole_word_comes_before_longer_ones(solo):
    solo.write("whole.md", "The port is open, as was said at some length last week in the meeting.")
    for number in range(3):
        solo.write(f"n{number}.md", "Portugal")
    assert solo.found("port")[0] == "whole.md"


@pytest.fixture
def notes(solo):
    solo.write("work/a.md", "---\ntype: decision\ntags: [infra/db]\n---\nDeploy with blue.")
    solo.write("work/b.md", "---\ntype: bugfix\n---\nDeploy the draft. #urgent")
    solo.write("home/c.md", "Deploy the tent.")
    return solo


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy tag:infra", "a"),
        ("deploy tag:#urgent", "b"),
        ("deploy -tag:infra", "bc"),
        ("type:bugfix deploy type:decision", "ab"),
        ("deploy path:home", "c"),
        ("deploy -path:work/", "c"),
        ("deploy -draft", "ac"),
        ("deploy -drafts -tent", "a"),
        ('deploy -"the draft"', "ac"),
        ("path:work", "ab"),
        ("-draft path:work", "a"),
        ("deploy path:work -draft", "a"),
    ],
)
def test_operators_narrow_a_search(notes, query, expected):
    assert "".join(sorted(path[-4] for path in notes.found(query))) == expected


def test_a_dashed_word_needs_no_quotes_in_a_shell(notes):
    result = notes.json("search", "deploy", "-draft", "-n", "5")
    assert len(result["hits"]) == 2 and result["operators"] == ["-draft"]


@pytest.mark.parametrize(
    "text",
    ["rm -rf", "error: type:", "type:string expected", "find -name", "tar -xzf", "path:/usr/bin"],
)
def test_what_only_looks_like_an_operator_finds_its_text(notes, text):
    notes.write("x.md", f"Before {text} after.")
    notes.write("y.md", f"Before {text.split()[0].partition(':')[0]} after.")
    hits = notes.vault.search(text)
    assert (hits[0].path, hits.operators) == ("x.md", [])


def test_a_question_about_a_flag_finds_it(notes):
    notes.write("x.md", "Use `find . -maxdepth 1`.")
    assert notes.found("what does -maxdepth do") == ["x.md"]


def test_an_operator_tells_an_agent_nothing_of_a_hidden_note(solo):
    solo.write("open.md", "Some words on divorce.")
    before = solo.as_agent().search("words tag:divorce -lawyer path:diary")
    solo.write("diary/a.md", "---\nprivate: true\ntags: [divorce]\n---\nWords of a lawyer.")
    after = solo.as_agent().search("words tag:divorce -lawyer path:diary")
    assert [h.path for h in after] == [h.path for h in before] and not after.operators


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("rating>6", "bc"),
        ("rating>=10", "c"),
        ("rating<7", "a"),
        ("rating!=7", "acd"),
        ("read>2023-12", "bc"),
        ("read<=2024", "ab"),
        ("rating=7", "b"),
        ("rating==7", "b"),
        ("read>yesterday", ""),
        ("read<today", "abc"),
    ],
)
def test_properties_are_compared_as_numbers_and_dates(solo, condition, expected):
    rows = {"a": (6, "2023-12-31"), "b": (7, "2024-12-31"), "c": (10, "2025-01-01")}
    for name, (rating, read) in (rows | {"d": ("superb", "")}).items():
        solo.write(f"{name}.md", f"---\nrating: {rating}\nread: {read}\n---\nA book.")
    listed = solo.json("ls", "--where", condition)["notes"]
    assert "".join(sorted(note["path"][0] for note in listed)) == expected
