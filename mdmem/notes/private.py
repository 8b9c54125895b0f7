"""Finding `private: true` where it is misspelt or misplaced: its writer meant to hide the note."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from mdmem.notes.header import Header

_HINTS = ("rivate", "RIVATE", "ｒｉｖａｔｅ", "r\0i\0v\0a\0t\0e")
_WORD = "private"
# A letter is left out, doubled or swapped with the next. `pirate` and `primate` are other words.
_SLIPS = sorted(
    {
        _WORD[:at] + middle + _WORD[at + 2 :]
        for at, pair in enumerate(_WORD[at : at + 2] for at in range(len(_WORD)))
        for middle in (pair[1:], pair[0] + pair, pair[::-1])
    }
    - {_WORD}
)
_INVISIBLE = re.compile("[\0\u200b-\u200f\u2060\ufeff\ufffd]")
_LINE = re.compile(r"[^\r\n]+")
_LONGEST_LINE = 400
_YES = r"""[\s"'“”‘’]*+(?:true|yes|on|y|1)\b"""
# In frontmatter it may be quoted, or follow other keys on its line.
_IN_HEADER = re.compile(rf"""(?i)(?:^|[{{,])[\s"'“”‘’-]*+private[\s"'“”‘’]*+[:=]++{_YES}""")
# In the text it fills its line, perhaps as an item of a list, so that no sentence hides a note.
_IN_TEXT = re.compile(rf"""(?i)\s*+(?:[-*+]\s++)?private\s*+[:=]++{_YES}["'”’]?\s*+(?:#.*)?""")
_SLIP_IN_HEADER = re.compile(
    rf"""(?im)^(?:(?:{"|".join(_SLIPS)})\s*+[:=]|private[ \t]){_YES}["']?\s*$"""
)
_UNREAD_HEADER_CHARACTERS = 4096


def _lines_with_the_word(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset of each, and its text with look-alike spaces and colons made plain."""
    for line in _LINE.finditer(text):
        if any(hint in line[0] for hint in _HINTS):
            plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", line[0][:_LONGEST_LINE]))
            yield line.start(), plain


def private_line(
    text: str, header: Header, code: Callable[[], Iterable[tuple[int, int]]]
) -> int | None:
    """Return the number of the first line that asks for the note to be hidden, if one does.

    `code` gives the start and end of each block of code in the body. Those hide nothing.
    """
    if slip := _SLIP_IN_HEADER.search(header.source):
        return text.count("\n", 0, slip.start()) + 1
    if not any(hint in text for hint in _HINTS):
        return None
    body_start = header_end = len(header.source)
    opening = _INVISIBLE.sub("", text[:_UNREAD_HEADER_CHARACTERS]).lstrip()
    if header.kind == "none" and opening.startswith(("--", "++", "{")):
        header_end = _UNREAD_HEADER_CHARACTERS  # It is unclosed, or in another encoding.
    blocks: list[tuple[int, int]] | None = None
    for offset, line in _lines_with_the_word(text):
        if not (_IN_HEADER.search(line) if offset < header_end else _IN_TEXT.fullmatch(line)):
            continue
        if offset >= body_start:
            if blocks is None:
                blocks = sorted(code(), reverse=True)
            # An indented block starts after its indentation.
            word = offset - body_start + len(line) - len(line.lstrip())
            while blocks and blocks[-1][1] <= word:
                blocks.pop()
            if blocks and blocks[-1][0] <= word:
                continue
        return text.count("\n", 0, offset) + 1
    return None
