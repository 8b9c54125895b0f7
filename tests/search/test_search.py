"""What a query finds."""

import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mdmem import MdmemError

HASH = "4f2a9c1e7b3d5a60c8e9f1b2d4a6c8e0f1a3b5c7"


def fill(machine, **notes):
    for name, text in notes.items():
        machine.write(f"{name}.md", text)


def test_a_paraphrase_is_found_by_meaning(model, solo):
    fill(solo, cat="My cat keeps scratching the sofa.", tax="File the tax return by April.")
    assert solo.found("feline damaging furniture", mode="keyword") == []
    for mode in ("hybrid", "semantic"):
        hits = solo.vault.search("feline damaging furniture", mode=mode)
        assert (hits.mode, hits[0].path, hits.warnings) == (mode, "cat.md", [])


def test_ordinary_text_is_never_syntax(solo):
    texts = ["what's up", "read-only mode", "rm -r failed", "do NOT touch /etc", "error: foo"]
    texts += ["std::vec", "[[Link]]", "https://example.com/a?b=c", 'a lone " quote']
    for number, text in enumerate(texts):
        solo.write(f"n{number}.md", f"Before. {text} After.")
    assert [solo.found(text)[0] for text in texts] == [f"n{n}.md" for n in range(len(texts))]
    assert solo.found('"') == solo.found("") == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text('"\\*:()[]^~ aé_#+中\u0301'))
def test_no_query_is_an_error(model, solo, query):
    if not (solo.root / "a.md").exists():
        fill(solo, a="a é 中", b="Das ist ein Haus und es ist alt.")
    assert set(solo.found(query)) <= {"a.md", "b.md"}


def test_a_quoted_phrase_is_required_if_some_note_has_it(model, solo):
    fill(solo, exact="The blue whale dives.", apart="The whale is blue.")
    assert solo.found('"blue whale"') == ["exact.md"]
    hits = solo.vault.search('"whale blue dives"')
    assert len(hits) == 2 and "exact phrase" in hits.warnings[0]


@pytest.mark.parametrize(
    ("query", "text", "rival"),
    [
        ("3.11.7", "We pinned 3.11.7 last spring, after some talk.", "3.7 or 3.11? 7, 11 and 3."),
        ("src/app.py", "The bug is in lib/src/app.py, far down.", "app src py: app.src, py app"),
        ("ABC-12", "Someone closed ABC-12 at last.", "ABC ABC-13 12 ABC-120"),
        (HASH, f"It broke in {HASH}.", f"It broke in {HASH[:7]}."),
        (HASH[:7], f"It broke in {HASH}.", f"It broke in {HASH[::-1]}."),
        ("C#", "We write C# at work.", "C++ and C and C++"),
        ("C++", "We write C++ at work.", "C# and C and C#"),
    ],
)
def test_the_note_with_a_literal_comes_first(model, solo, query, text, rival):
    fill(solo, a=rival, b=text, c=rival + " Again.")
    assert solo.found(query)[0] == "b.md"


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("user by id", "Call getUserById here."),
        ("user by id", "Call get_user_by_id here."),
        ("getUserById", "Call get_user_by_id here."),
        ("cafe", "Ein café."),
        ("gross", "groß"),
        ("crème", unicodedata.normalize("NFD", "crème")),
        ("postgress", "We run Postgres."),
        ("deploying", "It deploys itself."),
        ("数据库", "我们的数据库很慢"),
        ("猫", "我的猫很懒"),
        ("会議", "明日の会議は中止です"),
        ("학교", "나는 학교에서 공부한다"),
        ("ข้าว", "ฉันชอบกินข้าวผัดมาก"),
        ("книга", "Я читал интересные книги"),
        ("Haus", "Die Häuser stehen an dem Fluss."),
        ("كتاب", "قرأت الكتاب أمس"),
        ("किताब", "यह किताब अच्छी है"),
    ],
)
def test_found_by_keyword(solo, query, text):
    fill(solo, a=text, b="Something else entirely.")
    assert solo.found(query) == ["a.md"]


def test_a_hit_has_the_line_that_matches(solo):
    solo.write("a.md", "---\r\nid: x\r\n---\r\n" + "Filler text.\r\n\r\n" * 200 + "The ocelot.\r\n")
    solo.write("b.md", "padding " * 60 + "marmoset " + "padding " * 9)
    (hit,) = solo.vault.search("ocelot")
    assert (hit.line, hit.line_text) == (404, "The ocelot.") and "The ocelot." in hit.snippet
    assert "marmoset" in solo.vault.search("marmoset")[0].snippet


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"type": "Book"}, "a"),
        ({"type": ["fact", "note"]}, "bc"),
        ({"tags": "x"}, "ab"),
        ({"tags": ["x", "#z"]}, "a"),
        ({"tags": "x/y"}, "a"),
        ({"under": "work"}, "a"),
        ({"under": "wor"}, "ab"),
        ({"since": "2024-02"}, "bc"),
        ({"until": "2024-02-29"}, "ab"),
        ({"where": {"status": "Open", "n": 1}}, "a"),
        ({"where": {"done": True}}, "b"),
    ],
)
def test_filters(solo, filters, wanted):
    header = "type: [fiction, '[[Book]]']\ntags: [x/y, z]\ndate: 2024-01-31\nstatus: [open]\nn: 1"
    solo.write("work/a.md", f"---\n{header}\n---\nword")
    solo.write("workshop/b.md", "---\ntype: fact\ndate: 2024-02-29T23:00\ndone: true\n---\nword #x")
    solo.write("z/c.md", "word")
    assert "".join(note.path[-4] for note in solo.vault.notes(**filters)) == wanted
    assert "".join(sorted(path[-4] for path in solo.found("word", **filters))) == wanted


def test_filters_apply_before_the_cut(model, solo):
    for number in range(500):
        solo.write(f"loud/{number}.md", "# Cache\nredis cache")
    solo.write("quiet/a.md", "Among many other things that we did, we added a cache.")
    solo.vault.index()
    for mode in ("keyword", "semantic", "hybrid"):
        assert solo.found("redis cache", under="quiet", mode=mode) == ["quiet/a.md"]


def test_a_long_query_is_refused_by_name(solo):
    with pytest.raises(MdmemError, match=r"limits\.query"):
        solo.vault.search("word " * 2000)


def test_an_operator_or_an_option_is_found_as_typed(solo):
    fill(solo, a="Intro.\nUse `@>` and `\\timing`.", b="Timing, timing and time.")
    assert [(hit.path, hit.line) for hit in solo.vault.search("@>")] == [("a.md", 2)]
    assert solo.found("\\timing")[0] == "a.md"


def test_a_near_miss_is_admitted(solo):
    fill(solo, a="---\ntags: [omega]\n---\nbeta closed ABC-12 on Postgres")
    assert solo.vault.search("ABC-13").weak and not solo.vault.search("ABC-12").weak
    assert solo.vault.search("postgress").corrections == {"postgress": "postgres"}
    assert solo.vault.search('"omega beta"').warnings
