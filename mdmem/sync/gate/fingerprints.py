"""Recognising what was purged from history, without keeping it."""

from collections.abc import Iterable

from mdmem.files.state import short_hash
from mdmem.sync.checkout import Checkout

SHORTEST_TEXT = 6
# A shorter note, such as a bare heading, would be recognised in unrelated ones.
SHORTEST_NOTE = 20
MOST_LINES = 50
_STATE = "purged"


def fingerprint(text: str) -> str:
    return short_hash(text.encode(errors="surrogateescape"), 20)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}


class Purged:
    """The fingerprints of purged texts and notes. They stay on this machine."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        state = checkout.load_state(_STATE)
        self._texts: list[tuple[str, int, str]] = state.get("texts", [])
        self._notes: list[list[str]] = state.get("notes", [])

    def remember(self, texts: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
        lines = {line for text in texts for line in _lines(text) if len(line) >= SHORTEST_TEXT}
        # The first two characters say where in a file to look.
        self._texts += [(line[:2], len(line), fingerprint(line)) for line in sorted(lines)]
        for note in (each for each in notes if len(each.strip()) >= SHORTEST_NOTE):
            longest = sorted(_lines(note), key=len)[-MOST_LINES:]
            self._notes.append(list(map(fingerprint, longest)))
        self._checkout.save_state(_STATE, {"texts": self._texts, "notes": self._notes})
        self._checkout.screened.clear()

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        """Return where `text` has a purged text, or all of it if it has a purged note."""
        spans = []
        for opening, length, wanted in self._texts:
            start = text.find(opening)
            while start >= 0:
                if fingerprint(text[start : start + length]) == wanted:
                    spans.append((start, start + length))
                    break
                start = text.find(opening, start + 1)
        if self._notes:
            present = set(map(fingerprint, _lines(text)))
            if any(present.issuperset(note) for note in self._notes):
                spans.append((0, len(text)))
        return spans
