"""The pages of a PDF that show something, but have no text to read."""

from contextlib import suppress
from typing import Any

from pdfminer.pdfdevice import PDFDevice
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

# A scanned page may carry a stamp or a page number as text.
_LONGEST_STAMP = 40


class _HasText(Exception):
    """The page has enough text, so the rest of it need not be looked at."""


class _Survey(PDFDevice):
    """A device that measures what one page draws."""

    letters = 0
    picture_area = 0.0
    has_drawing = False

    def render_string(self, textstate: Any, seq: Any, *_: Any, **__: Any) -> None:
        self.letters += sum(len(each.strip()) for each in seq if isinstance(each, bytes))
        if self.letters > _LONGEST_STAMP:
            raise _HasText

    def render_image(self, *_: Any, **__: Any) -> None:
        a, b, c, d = (self.ctm or (0, 0, 0, 0))[:4]
        self.picture_area += abs(a * d - b * c)
        self.has_drawing = True

    def paint_path(
        self, graphicstate: Any, stroke: Any, fill: Any, evenodd: Any, path: Any
    ) -> None:
        # Letters that were turned into outlines have curves; a blank page's background has none.
        self.has_drawing |= any(segment[0] in "cvy" for segment in path)


def _is_scan(page: PDFPage, resources: PDFResourceManager) -> bool:
    survey = _Survey(resources)
    with suppress(_HasText):
        PDFPageInterpreter(resources, survey).process_page(page)
        left, bottom, right, top = page.mediabox
        is_picture = survey.picture_area > abs((right - left) * (top - bottom)) / 2
        return is_picture or (survey.has_drawing and not survey.letters)
    return False


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    firsts = (each for each in numbers if each - 1 not in present)
    lasts = (each for each in numbers if each + 1 not in present)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))


def scan_warnings(path: str) -> list[str]:
    """Return a warning that names the scanned pages, if there are any."""
    resources = PDFResourceManager()
    with open(path, "rb") as stream:
        pages = enumerate(PDFPage.get_pages(stream), 1)
        scans = [number for number, page in pages if _is_scan(page, resources)]
    if not scans:
        return []
    where = f"{'pages' if scans[1:] else 'page'} {_ranges(scans)}"
    return [f"has little or no text on {where}, as in a scan; run it through OCR to read it all"]
