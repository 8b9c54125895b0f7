"""What a hit shows of its note."""

import base64
import random

import pytest
from machines import caller
from markdown_it import MarkdownIt

FILLER = "\n\n".join(
    f"Paragraph {n} talks at some length of gardens, weather and other matters. " * 3
    for n in range(20)
)


def shown(machine, query, **options):
    return machine.vault.search(query, **options)[0].snippet


def test_a_short_note_is_shown_whole_without_its_title_or_bare_links(solo):
    body = "Find what listens:\n\n```bash\n$ lsof -i :3000\n$ kill -9 PID\n```\n\nThat frees it."
    solo.write("a.md", f"# Kill a port\n\n{body}\n\n[source](http://example.com/kill-port-3000)\n")
    assert shown(solo, "kill process on port 3000") == body


def test_a_long_note_shows_the_code_that_its_matching_sentence_leads_to(solo):
    code = "```sql\n" + "\n".join(f"select column_{n} from t;" for n in range(40)) + "\n```"
    solo.write("a.md", f"{FILLER}\n\nTo vacuum the ledger, run:\n\n{code}\n\n{FILLER}")
    text = shown(solo, "vacuum ledger")
    assert f"To vacuum the ledger, run:\n\n{code}" in text and len(text) < len(FILLER)


def test_a_row_deep_in_a_table_comes_with_the_head(solo):
    rows = "\n".join(f"| service-{n} | {8000 + n} | team of number {n} |" for n in range(300))
    solo.write("a.md", f"| Service | Port | Owner |\n|---|---|---|\n{rows}\n")
    hit = solo.vault.search("service-217")[0]
    assert hit.snippet.startswith("| Service | Port | Owner |\n|---|---|---|\n")
    assert "| service-217 | 8217 | team of number 217 |" in hit.snippet.splitlines()
    assert "service-217" in solo.read("a.md").splitlines()[hit.line - 1]


@pytest.mark.parametrize("line", [0, 150, 399])
def test_a_part_of_long_code_is_still_one_closed_block(solo, line):
    code = "\n".join(f"step{n}(argument, another)" for n in range(400))
    solo.write("a.md", f"```python\n{code}\n```\n")
    tokens = MarkdownIt().parse(shown(solo, f"step{line}") + "\n\nAfter")
    assert [t.type for t in tokens] == ["fence", "paragraph_open", "inline", "paragraph_close"]
    assert f"step{line}(argument, another)\n" in tokens[0].content


def test_text_is_shown_where_only_the_frontmatter_matched(solo):
    header = "url: https://example.com/nectarine-tart\nservings: 6\nfiles: [oven.py]\ncommit: abc"
    solo.write("Nectarine tart.md", f"---\n{header}\n---\n\nBake at 425F for 20 minutes.\n")
    assert shown(solo, "nectarine tart oven temperature") == "Bake at 425F for 20 minutes."


def test_a_note_with_only_properties_shows_those_that_matched(solo):
    solo.write("Dune.md", "---\nauthor: Frank Herbert\nfiles: [herbert.py]\nrating: 7\n---\n")
    assert shown(solo, "herbert") == "author: Frank Herbert"


def test_a_property_is_shown_if_the_text_lacks_its_word(solo):
    solo.write("Plumber.md", "---\nphone: 555-0777\ncity: Leeds\n---\nCame on time.")
    assert shown(solo, "plumber phone") == "phone: 555-0777\n\nCame on time."
    assert shown(solo, "plumber") == "Came on time."


def test_a_row_is_found_by_a_word_of_the_head(solo):
    rows = "".join(f"| service-{n} | {8000 + n} | Somebody |\n" for n in range(60))
    solo.write(
        "a.md", f"| Service | Port | Owner |\n|---|---|---|\n{rows}| quokka | 9911 | Maria |"
    )
    hit = solo.vault.search("quokka owner")[0]
    assert hit.line == 63 and "| quokka | 9911 | Maria |" in hit.snippet and len(hit.snippet) < 400


def test_comments_clocks_and_rows_of_images_are_left_out(solo):
    clock = "  :LOGBOOK:\n  CLOCK: [2024-01-01 Mon 10:00]\n  :END:\n  id:: 64f0"
    images = " ".join(f"![](i/{n}.png)" for n in range(24))
    solo.write(
        "a.md", f"- Launch the kayak %%maybe%%here ^blk123\n{clock}\n\n{images}\n\n{images} ok"
    )
    assert shown(solo, "kayak").replace(images, "…") == "- Launch the kayak here\n\n… ok"


def test_only_the_labels_of_a_drawing_are_indexed(solo):
    noise = base64.b64encode(random.Random(0).randbytes(150_000)).decode()
    lines = "\n\n".join(noise[at : at + 256] for at in range(0, len(noise), 256))
    labels = "# Excalidraw Data\n\n## Text Elements\nLoad balancer ^Ab3dEf9h\n\n"
    drawing = f"%%\n## Drawing\n```compressed-json\n{lines}\n```\n%%"
    solo.write("net.excalidraw.md", f"---\nexcalidraw-plugin: parsed\n---\n{labels}{drawing}")
    solo.write("pasted.md", f"A sketch.\n\n![](data:image/png;base64,{noise})\n")
    assert shown(solo, "balancer").strip() == "Load balancer"
    assert solo.vault.index().passages < 8


@pytest.mark.anyio
async def test_a_reply_keeps_to_its_budget_and_lists_every_hit(solo):
    for number in range(10):
        solo.write(f"n{number}.md", f"Pelican {number}. {FILLER}")
    async with solo.mcp() as client:
        call = caller(client)
        usual = await call("search", query="pelican")
        small = await call("search", query="pelican", budget=300)
    assert len(small.encode()) <= 4 * 300 < len(usual.encode()) <= 4 * 1200
    assert all(f"n{number}.md" in small for number in range(10))
