"""Text that is built up piece by piece and can never outgrow its budget."""

from mdmem.notes.note import BYTES_PER_TOKEN, tokens_in
from mdmem.text import counted

# The longest that the closing lines can be, with counts in the hundreds of millions.
FOOTER_BYTES = 150
QUOTE = "\n  > "


def _size(text: str) -> int:
    return len(text.encode())


def excerpt(text: str, most_bytes: int) -> str:
    if _size(text) <= most_bytes:
        return text
    cut = text.encode()[: max(most_bytes - _size("…"), 0)].decode(errors="ignore")
    return (cut.rpartition(" ")[0] if " " in cut[-30:] else cut) + "…"


def quoted(body: str, room: int, *, tail: bool = False) -> str:
    """Quote as much as fits. Every line is marked, so that none passes for the briefing's own."""
    lines = [line.rstrip() for line in body.splitlines() if line.strip()]
    kept: list[str] = []
    for line in reversed(lines) if tail else lines:
        room -= _size(QUOTE)
        if room < _size("…") + 12:
            return _marked([*kept, "…"] if room >= _size("…") else kept, tail)
        kept.append(excerpt(line, room))
        room -= _size(kept[-1])
        if kept[-1] != line:
            break
    return _marked(kept, tail)


def _marked(lines: list[str], backwards: bool) -> str:
    return "".join(QUOTE + line for line in (lines[::-1] if backwards else lines))


class Page:
    def __init__(self, budget: int, most_bytes: int) -> None:
        self.capacity = min(budget * BYTES_PER_TOKEN, most_bytes)
        self.text = ""
        self.headings: set[str] = set()

    @property
    def room(self) -> int:
        return self.capacity - FOOTER_BYTES - _size(self.text)

    def _piece(self, headings: tuple[str, ...], text: str) -> str:
        return (
            "".join(f"\n{each}\n" for each in headings if each not in self.headings) + text + "\n"
        )

    def room_after(self, headings: tuple[str, ...], text: str) -> int:
        return self.room - _size(self._piece(headings, text))

    def add(self, headings: tuple[str, ...], text: str, keep: int = 0) -> bool:
        """Add `text` under those headings, if that leaves `keep` bytes free."""
        if self.room_after(headings, text) < keep:
            return False
        self.text += self._piece(headings, text)
        self.headings.update(headings)
        return True

    def finish(self, left_out: int, directives: int, source_tokens: int) -> tuple[str, int]:
        """Return the whole text, which ends by stating its own cost, and that cost."""
        among = f", {directives:,} of them instructions" if directives else ""
        omitted = ""
        if left_out:
            omitted = f"Left out: {counted(left_out, 'note')}{among}; search to see more.\n"
        tokens = 0
        while True:
            cost = f"This cost ~{tokens:,} tokens, and stands for ~{source_tokens:,}.\n"
            text = f"{self.text}\n{omitted}{cost}".lstrip("\n")
            if _size(text) > self.capacity:
                return "", 0
            stated = tokens
            tokens = tokens_in(text.encode())
            if stated == tokens:
                return text, tokens
