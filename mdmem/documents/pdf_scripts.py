"""A PDF's superscripts and subscripts, which it only draws smaller and off the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest import mock

from pdfminer.converter import PDFLayoutAnalyzer
from pdfminer.layout import LTChar

from mdmem.documents.superscripts import script

# Each is a share of the size of the letter that the script follows.
LARGEST, WIDEST_GAP, LEAST_SHIFT, MOST_SHIFT = 0.88, 0.25, 0.06, 0.7
LONGEST = 40


class _Letter(NamedTuple):
    drawn: LTChar
    text: str
    baseline: float


class _Scripts:
    """It is given each letter as it is drawn, and rewrites those that are part of a script."""

    def __init__(self) -> None:
        self._base: _Letter | None = None
        self._run: list[_Letter] = []

    def add(self, letter: _Letter) -> None:
        base = self._base
        if not base or not self._is_script(letter, base):
            self._base, self._run = letter, []
            return
        if self._run and abs(letter.baseline - self._run[-1].baseline) > base.drawn.size / 4:
            self._run = []  # A letter may have both kinds.
        self._run.append(letter)
        text = "".join(each.text for each in self._run)
        # pdfminer has no way to set a letter's text.
        letter.drawn._text = ""  # noqa: SLF001
        self._run[0].drawn._text = script(text, raised=letter.baseline > base.baseline)  # noqa: SLF001

    def _is_script(self, letter: _Letter, base: _Letter) -> bool:
        size, last = base.drawn.size, self._run[-1] if self._run else base
        are_letters = letter.text.strip() and base.text.strip()
        if not (are_letters and letter.drawn.upright and len(self._run) < LONGEST):
            return False
        is_beside = base.drawn.x0 < letter.drawn.x0 < last.drawn.x1 + WIDEST_GAP * size
        is_shifted = LEAST_SHIFT * size < abs(letter.baseline - base.baseline) < MOST_SHIFT * size
        return is_beside and is_shifted and letter.drawn.size < LARGEST * size


@contextmanager
def scripts_kept() -> Iterator[None]:
    """Have pdfminer keep them. markitdown makes its own devices, so their class is changed."""
    render, scripts = PDFLayoutAnalyzer.render_char, _Scripts()

    def render_char(device: Any, matrix: Any, *args: Any) -> float:
        advance = render(device, matrix, *args)
        drawn, rise = device.cur_item._objs[-1], args[3]  # noqa: SLF001
        scripts.add(_Letter(drawn, drawn.get_text(), matrix[5] + rise * matrix[3]))
        return advance

    with mock.patch.object(PDFLayoutAnalyzer, "render_char", render_char):
        yield
