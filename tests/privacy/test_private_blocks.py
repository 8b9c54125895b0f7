"""Private blocks go even beside broken Markdown, and tags that are quoted as code stay."""

import pytest

from mdmem.privacy.redaction import Redactor

BLOCK = "<private>my pin</private>"


@pytest.mark.parametrize("is_prompt", [False, True])
@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        ("it`s ", BLOCK, " and that`s all"),
        ("a ` b ", BLOCK, " and ` c"),
        ("run `make ", BLOCK, " and `ls` too"),
        ("run `make ", BLOCK, " (`-j`)"),
        ("the `90s ", BLOCK, " that`s all"),
        ("`a`", BLOCK, "`b`"),
        ("", "<private>run `a</private>", " b` more"),
        ("", "<private>end it with `</private>`, my pin</private>", " more"),
        ("", "<private>a `b </private> c` my pin</private>", " more"),
        ("", "<private>\n```\nmy pin\n</private>", "\nmore"),
        ("", "<private>\n~~~\nmy pin\n</private>", "\nmore\n~~~\ncode"),
        ("", "<private>PKey<Private> and my pin</private>", " more"),
        ("word", "<Private>my pin</Private>", " more"),
        ("```\ncode\n", BLOCK, "\nmore"),
        ("```\ncode\n", BLOCK, "\n```sh\nls\n```"),
        ("```\ncode\n", BLOCK, "\n```\nls\n```"),
    ],
)
def test_a_block_is_removed_and_nothing_else(before, block, after, is_prompt):
    assert Redactor(())(before + block + after, is_prompt=is_prompt) == before + after


def test_a_fence_left_open_in_one_block_does_not_hide_the_next():
    assert Redactor(())(f"<private>\n```\na</private>\n{BLOCK}\n```\n") == "\n\n```\n"


@pytest.mark.parametrize("is_prompt", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Put it between `<private>` and `</private>`.",
        "It`s the `<private>` tag.",
        "Write `<private>…</private>` or `say <private>this</private> aloud`.",
        "Write `` <private>`a`</private> `` there.",
        "使用`<private>`标签",
        "fn sign(key: PKey<Private>)",
        "PKey<Private>\n</private>",
        "```\n<private>\n```\nmore",
    ],
)
def test_a_quoted_tag_is_text(text, is_prompt):
    assert Redactor(())(text, is_prompt=is_prompt) == text


@pytest.mark.parametrize("fence", ["```\n{}\n```", "````md\n```xml\n{}\n```\n````"])
def test_a_block_in_a_fence_goes_only_from_a_prompt(fence):
    text = fence.format(BLOCK)
    assert Redactor(())(text) == text
    assert Redactor(())(text, is_prompt=True) == fence.format("")
