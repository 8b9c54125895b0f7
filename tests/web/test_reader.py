"""A note's page shows what its editor shows."""

import pytest
from bs4 import BeautifulSoup
from served import NOTE


@pytest.fixture
def article(laptop, owner):
    def article(text, query=""):
        laptop.write("a.md", text)
        return BeautifulSoup(owner.get(f"/note/a.md{query}").text, "html.parser").select_one(
            "#live"
        )

    return article


@pytest.mark.parametrize(
    ("text", "selector", "shown"),
    [
        ("> [!tip]- Try *this*\n> Body", "details.callout[data-callout=tip] summary em", "this"),
        ("> [!warning]\n> - Item", "div.callout .callout-title", "Warning"),
        ("Some ==bright **words**==.", "mark strong", "words"),
        ("Shown %%hidden\n\nstill%% `%%code%%`", "article", "Shown %%code%%"),
        ("$a*b*c$ for $5 or $6", "article p", "a*b*c for $5 or $6"),
        ("$$\n\\frac{1}{x}\n$$", "math[display=block] mfrac mi", "x"),
        ("```python\nimport os\n```", "pre .c-kn", "import"),
        ("Said[^n].\n\n[^n]: By Ann.", ".footnotes li", "By Ann. ↩︎"),
        ("- [x] Done\n- [ ] Open", "li:has([aria-checked=false])", "Open"),
        ("One\nTwo", "p:has(br)", "One Two"),
        ("A List<String> of <b>things</b>", "article p", "A List<String> of things"),
        ("| a |\n|---|\n| [[Staging port\\|port]] |", f"td a[href='/note/{NOTE}']", "port"),
        ("[[Staging port|x]] [[Nowhere]]", "a.broken", "Nowhere"),
        ("[[Staging port#No heading]]", "a.broken", "Staging port › No heading"),
        ("## Part\n\n[[#Part]] text ^id1", "a[href='#h-part']", "Part"),
        ("Text ^id1", "p:has(#b-id1)", "Text"),
        ("[call](tel:+123) or", "a[href='tel:+123']", "call"),
        ("[open](obsidian://open?vault=v)", "a[href^='obsidian://']", "open"),
        ("See https://example.com/a, main.rs", "article a", "https://example.com/a"),
        ("A #tag/sub", "article a.tag[href='/search?tags=tag%2Fsub']", "#tag/sub"),
        ('---\nsee: ["[[Staging port]]"]\n---\n', f"dd a[href='/note/{NOTE}']", "Staging port"),
        ("In a <script> tag.\n\nMore", "article", "In a <script> tag. More"),
        ("An <iframe>, Vec<object>, <input>", "article p", "An <iframe>, Vec<object>, <input>"),
        ("$\\text{<style>}$\n\nMore", "article", "<style> More"),
        (
            "$$\\begin{aligned}a &= b \\\\ c &= d\\end{aligned}$$",
            "mtr + mtr mtd:first-child mi",
            "c",
        ),
        ("![[a]]", "article a[href='/note/a.md']", "a"),
    ],
)
def test_it_is_shown(article, text, selector, shown):
    (element,) = article(text).select(selector)
    assert " ".join(element.text.split()) == shown


def test_embeds_of_sections_blocks_and_sized_images(laptop, article):
    laptop.write(
        "sub/b.md", "## One\nFirst ![[p.png|40x20]]\n\n- Item ^it\n- Other\n## Two\nSecond ![[a]]"
    )
    laptop.write("sub/p.png", b"\x89PNG")
    section, block, whole = article("![[b#One]]\n\n![[b#^it]]\n\n![[b]]").select(".embed")
    assert "First" in section.text and "Second" not in section.text
    assert section.img.attrs == {"src": "/file/sub/p.png", "alt": "", "width": "40", "height": "20"}
    assert [item.text for item in block.select("li")] == ["Item"]
    assert "Second" in whole.text


def test_a_line_is_marked(article):
    text = "---\nk: v\n---\n\n%%\nhidden\n%%\n\nFirst\n\n- One\n- Two\n\nLast"
    assert article(text, "?line=12").select_one("#hit").text == "Two"


@pytest.mark.parametrize(
    "text",
    [
        r"$\text{<img src=x onerror=alert(1)>}$ $\href{javascript:alert(1)}{x}$",
        '> [!x" onclick="alert(1)] <script>alert(1)</script>',
        '[[x|<img src=x onerror=alert(1)>]] #[["><script>]]',
        '<div title="\n\n![[Staging port]]\n\n" class="notice" id="live">x</div>',
        '<video src="https://example.com/a"></video><a href="java\tscript:alert(1)">x</a>',
        '---\nk: "<script>alert(1)</script> [x](javascript:alert(1))"\n---\n',
    ],
)
def test_no_addition_lets_a_script_or_a_request_in(article, text):
    page = article(text)
    for element in page.select("article *, .properties *"):
        assert element.name != "script" and not any(key.startswith("on") for key in element.attrs)
        assert "script:" not in element.get("href", "") and "//" not in element.get("src", "")
    assert not page.select(".notice, #live")
