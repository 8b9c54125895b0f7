"""Time, structure, explanations, weak results and the choice of model."""

import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from machines import eventually

from mdmem import MdmemError
from mdmem.index.embedder import Embedder
from mdmem.notes.periods import find_period

TODAY = date(2026, 3, 18)  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what did we decide in May 2023?", "2023-05-01", "2023-05-31"),
        ("on 7th of May, 2023", "2023-05-07", "2023-05-07"),
        ("Sept. 3, 2021 outage", "2021-09-03", "2021-09-03"),
        ("2026-03-14", "2026-03-14", "2026-03-14"),
        ("2024年2月的会议", "2024-02-01", "2024-02-29"),
        ("plans from 2019", "2019-01-01", "2019-12-31"),
        ("the trip in june", "2025-06-01", "2025-06-30"),
        ("since May 2025", "2025-05-01", "2026-03-18"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("this month", "2026-03-01", "2026-03-31"),
        ("three months ago", "2025-12-01", "2025-12-31"),
        ("the past 3 days", "2026-03-15", "2026-03-18"),
        ("yesterday's deploy", "2026-03-17", "2026-03-17"),
        ("last Wednesday", "2026-03-11", "2026-03-11"),
    ],
)
def test_periods_in_a_query(text, first, last):
    assert tuple(map(str, find_period(text, TODAY)[0])) == (first, last)


@pytest.mark.parametrize(
    "text",
    [
        "it may fail",
        "rsa 2048 keys",
        "3.11 may break",
        "x 2024-02-30",
        "2000 requests",
        "a.org/2019/05/post",
    ],
)
def test_what_is_not_a_period(text):
    assert find_period(text, TODAY) is None


def dated(machine, name, day, text):
    machine.write(f"{name}.md", f"---\ncreated: {day}\n---\n{text}\n")


def test_a_time_in_the_query_lifts_notes_from_then(solo):
    for number in range(120):
        dated(solo, f"n{number}", "2022-01-01", "We decided. We decided on a cache.")
    dated(solo, "may", "2023-05-20", "After a long talk we decided on a cache, among other things.")
    dated(solo, "recent", date.today() - timedelta(7), "Bought bread.")
    assert solo.found("what did we decide in May 2023")[0] == "may.md"
    assert solo.found("last week") == ["recent.md"]
    assert solo.found("2023-05-20")[0] == "may.md"
    assert len(solo.found("cache 1999-01-01")) == 10


@pytest.mark.posix("TZ sets the time zone")
def test_since_and_until_take_relative_dates_in_any_time_zone(solo):
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        solo.env["TZ"] = zone
        today = date.fromisoformat(os.popen(f"TZ={zone} date +%F").read().strip())
        for back in (0, 1, 7, 8):
            dated(solo, f"d{back}", today - timedelta(back), "x")

        def listed(*options):
            return [note["path"][:2] for note in solo.json("ls", *options)["notes"]]

        assert listed("--since", "7d") == ["d0", "d1", "d7"]
        assert listed("--since", "yesterday", "--until", "yesterday") == ["d1"]


def test_titles_aliases_headings_and_tags_outweigh_a_passing_mention(solo):
    filler = "Some other words go here. " * 8
    solo.write("mention.md", f"{filler} walrus {filler}")
    named = [
        "---\ntitle: Walrus\n---\n",
        "---\naliases: [walrus]\n---\n",
        "---\ntags: [walrus]\n---\n",
    ]
    for number, top in enumerate([*named, "# Animals\n\n## Walrus\n\n"]):
        solo.write(f"n{number}.md", top + filler * 2)
    assert solo.found("walrus")[4] == "mention.md"


@pytest.mark.parametrize("fusion", ["scores", "rrf"])
def test_an_explanation_adds_up_to_the_score(model, solo, fusion):
    solo.write("a.md", "My cat scratches the sofa.")
    solo.write("b.md", "A cat sleeps.")
    solo.vault.configure("search.fusion", fusion)
    best = solo.vault.search("cat scratching", explain=True)[0]
    assert best.path == "a.md" and {"note", "vector"} <= best.signals.keys()
    assert ("passage" in best.signals) == (fusion == "scores")
    assert sum(best.signals.values()) == pytest.approx(best.score, abs=0.001)
    assert "= note " in solo.run("search", "cat", "--explain").stdout


def test_a_hit_expands_to_its_block_and_its_section(solo):
    rows = "".join(f"| row {n} | some text to fill the row |\n" for n in range(60))
    table = "| a | b |\n|---|---|\n" + rows.replace("row 30", "marmot")
    code = (
        "```\n"
        + "a line of code that is here\n" * 40
        + "gecko\n"
        + "more code here\n" * 60
        + "```\n"
    )
    section = f"## Data\n\nIntro.\n\n{table}\n### Deeper\n\n{code}"
    solo.write(
        "a.md", f"---\nid: x\n---\n# Top\n\n{section}\n## Next\n\nEnd.\n".replace("\n", "\r\n")
    )
    plain, block, whole = (
        solo.vault.search("marmot", expand=to)[0] for to in (None, "block", "section")
    )
    assert (plain.headings, plain.text) == (("Top", "Data"), None)
    assert plain.lines[0] <= plain.line == 42 <= plain.lines[1]
    assert (block.text, whole.text) == (table, section)
    assert plain.lines_tokens < block.lines_tokens < whole.lines_tokens < whole.tokens
    assert solo.vault.read("a", lines="{}:{}".format(*block.lines)).body == table
    gecko = solo.vault.search("gecko", expand="block")[0]
    assert (gecko.text, gecko.headings) == (code, ("Top", "Data", "Deeper"))


def test_a_result_says_when_it_is_weak(model, solo):
    solo.write("a.md", "My cat keeps scratching the sofa every year.")
    solo.write("b.md", "File the tax return by April.")
    assert not solo.vault.search("when are taxes due").weak
    assert not solo.vault.search("feline damaging furniture").weak
    hits = solo.vault.search("which year did the Roman empire fall")
    assert hits and hits.weak
    assert "No strong match" in solo.run("search", "which year did the Roman empire fall").stderr


def test_vectors_have_no_say_in_a_script_that_the_model_cannot_read(model, solo):
    solo.write("a.md", "قرأت الكتاب أمس")
    solo.write("b.md", "ذهب الولد إلى المدرسة")
    (hit,) = solo.vault.search("كتاب", explain=True)
    assert "vector" not in hit.signals


def test_changing_to_a_local_model_embeds_again_in_the_background(model, machine, tmp_path):
    (snapshot,) = Path(os.environ["MDMEM_MODEL_CACHE"]).glob("*all-MiniLM-L6-v2/snapshots/*")
    shutil.copytree(snapshot, folder := tmp_path / "my-model")
    one = machine("one", daemon=True).init()
    one.write("a.md", "My cat keeps scratching the sofa.")
    one.run("daemon", "start")
    one.run("config", "set", "search.model", folder)
    eventually(lambda: one.json("status")["pending"] == 0)
    assert one.json("status")["model"] == str(folder)
    assert one.json("search", "feline", "--mode", "semantic")["hits"][0]["path"] == "a.md"


def test_each_model_gets_its_prefixes(model, tmp_path):
    from fastembed import TextEmbedding

    models = TextEmbedding.list_supported_models()
    needy = [each["model"] for each in models if "documents: necessary" in each["description"]]
    assert needy and all(Embedder(name, tmp_path).prefixes[0] for name in needy)
    assert Embedder(str(tmp_path / "e5-small-v2"), tmp_path).prefixes == ("query: ", "passage: ")
    with pytest.raises(MdmemError, match="fastembed has no model"):
        Embedder("no/such-model", tmp_path).load(download=True)
