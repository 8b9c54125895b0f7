"""Finding the `<private>` blocks by which people keep words out of memory."""

import re
from bisect import bisect
from collections.abc import Iterator

from mdmem.privacy.tokens import Secret, Span

KIND = "private block"
_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"
_FENCE = r"(?m)^[ \t]*+(?:[-*>] )?(`{3,}+(?![^\n]*`)|~{3,}+)(.*)"
# A backtick straight after a letter is an apostrophe.
_SPAN = r"(?<![`A-Za-z0-9])(`{1,3})(?!`)(.{1,500}?)(?<!`)\1(?!`)"

Tag = re.Match[str]


def find_private_blocks(text: str, *, is_prompt: bool) -> list[Secret]:
    """Return the blocks, which may nest. A tag that is quoted as code is no tag.

    In a prompt, a block in a fence counts too, and one that is never closed runs to the end.
    """
    tags = list(re.finditer(_TAG, text))
    if not tags:
        return []
    spans, fences = list(_code_spans(text)), _fences(text)
    quotations = [span for span in spans if _is_only_tags(text[slice(*span)])]
    tags = _outside(quotations, tags)
    in_prose = _outside(spans, tags if is_prompt else _outside(fences, tags))
    blocks, unclosed = _paired(in_prose)

    # Code that hides the end of a block is a slip of the pen, so none is trusted from there on.
    despite_code, _ = _paired(tags)
    closed = {block.start for block in despite_code}
    slip = next((tag.start() for tag in unclosed if tag.start() in closed), len(text))
    blocks += [block for block in despite_code if block.start >= slip]

    if is_prompt:
        endless = [tag for tag in _outside(fences, unclosed) if tag.start() not in closed]
        blocks += [Secret(tag.start(), len(text), KIND) for tag in endless]
    return sorted(set(blocks))


def _paired(tags: list[Tag]) -> tuple[list[Secret], list[Tag]]:
    """Return the blocks that the tags make, and the opening tags that are left over."""
    blocks: list[Secret] = []
    opened: list[Tag] = []
    for tag in tags:
        if not tag[1]:
            opened.append(tag)
            continue
        while opened and _may_be_type(opened[-1]) and not tag[0].startswith("</P"):
            opened.pop()
        if opened:
            blocks.append(Secret(opened.pop().start(), tag.end(), KIND))
    return blocks, [tag for tag in opened if not _may_be_type(tag)]


def _may_be_type(tag: Tag) -> bool:
    """Say whether it is written as in `PKey<Private>`."""
    return tag[0] == "<Private>" and tag.string[tag.start() - 1 : tag.start()].isalnum()


def _outside(spans: list[Span], tags: list[Tag]) -> list[Tag]:
    edges = [edge for span in spans for edge in span]
    return [tag for tag in tags if bisect(edges, tag.start()) % 2 == 0]


def _is_only_tags(span: str) -> bool:
    """Say whether a code span begins and ends with a tag, as no two stray backticks would."""
    code = span.strip("`")
    return code.startswith("<") and code.endswith(">")


def _code_spans(text: str) -> Iterator[Span]:
    """Yield the code spans on lines with a tag, but for those that a stray backtick may make."""
    for line in re.finditer(r"(?im)^.*</?private.*", text):
        has_stray = "`" in re.sub(_SPAN, "", line[0])
        for span in re.finditer(_SPAN, line[0]):
            is_loose = span[1] == "`" and span[2] != span[2].strip()
            ends_in_word = re.match("[A-Za-z]", line[0][span.end() : span.end() + 1])
            if _is_only_tags(span[0]) or not (has_stray or is_loose or ends_in_word):
                yield line.start() + span.start(), line.start() + span.end()


def _fences(text: str) -> list[Span]:
    """Return the fenced blocks, or none if one is left open, since any of them may be that one."""
    fences = []
    opening = None
    for line in re.finditer(_FENCE, text):
        if not opening:
            opening = line
        elif line[1].startswith(opening[1]):
            if line[2].strip():
                return []
            fences.append((opening.start(), line.end()))
            opening = None
    return [] if opening else fences
