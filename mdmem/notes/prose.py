"""Fitting other people's text into a note, so that it cannot take over the note's structure."""

import re
from collections.abc import Iterable
from textwrap import shorten

_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?=[ \t])")
_CODE_OR_TAG = re.compile(r"(`+)[^`]*+\1|(?<!\S)#(?=[^\W\d])")


def contained(text: str, below: int = 2) -> str:
    """Make `text` safe to embed in a note.

    Its headings are ranked under level `below`, `#words` are escaped so as not to be tags, and an
    open fence is closed.
    """
    lines = []
    fence = ""
    for line in text.strip("\r\n").replace("\r\n", "\n").split("\n"):
        mark = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if fence:
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence = ""
        elif mark and "`" not in mark[2]:
            fence = mark[1]
        elif "#" in line:
            if heading := _HEADING.match(line):
                line = "#" * min(len(heading[1]) + below, 6) + line[heading.end() :]
            line = _CODE_OR_TAG.sub(lambda match: match[0] if match[1] else "\\#", line)
        lines.append(line)
    return "\n".join([*lines, fence]).rstrip()


def blockquote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in contained(text).split("\n"))


def code(text: str) -> str:
    """Format `text` as an inline code span, on one line."""
    text = " ".join(text.split())
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    language = language if language.isalnum() else ""
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def bullets(items: Iterable[str]) -> str:
    return "\n".join("- " + item.strip().replace("\n", "\n  ") for item in items if item.strip())


def headline(text: str, width: int = 70) -> str:
    """Return the start of the first line of `text` that has a word."""
    first = next((line for line in text[:2000].splitlines() if re.search(r"\w", line)), "")
    first = " ".join(first.lstrip("#>*- ").split())
    cut = shorten(first, width, placeholder="…")
    return cut if len(cut) >= min(len(first), width // 2) else first[: width - 1] + "…"
