"""The part of a passage that shows best why it was found."""

from mdmem.index.analysis import WORD
from mdmem.index.catalog import StoredPassage
from mdmem.search.query import Wording

LENGTH = 240
LEAD_IN = 60


def snippet_of(passage: StoredPassage, wording: Wording, symbols: str) -> tuple[int, str]:
    """Return the best snippet's line in the file, and its text on one line.

    `symbols` is the text to look for when the query has no words.
    """

    def matched(text: str) -> float:
        return wording.weight_in(text) if wording.terms else symbols in text

    lines = passage.text.split("\n")

    def merit(at: int) -> tuple[float, bool]:
        return matched(lines[at]), bool(WORD.search(lines[at])) and not lines[at].startswith("#")

    # No line can do better than one that has all that the passage has, so the rest go unread.
    perfect = (matched(passage.text), True)
    merits = []
    for at in range(len(lines)):
        merits.append(merit(at) if lines[at] else (0, False))
        if merits[-1] >= perfect:
            break
    best = merits.index(max(merits))
    line = lines[best]
    start = 0
    if len(line) > LENGTH and not matched(line[: LENGTH - LEAD_IN]):
        first = next((w.start() for w in WORD.finditer(line) if matched(w[0])), 0)
        start = max(line.find(" ", first - LEAD_IN, first) + 1, first - LEAD_IN, 0)
    text = " ".join(" ".join([line[start:], *lines[best + 1 :]]).split())
    if len(text) > LENGTH:
        text = text[: max(text.rfind(" ", 0, LENGTH), LENGTH - 20)] + "…"
    return passage.line + best, ("…" if start else "") + text
