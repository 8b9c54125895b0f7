"""The text of a PDF, page by page."""

import re

from mdmem.documents.hyphenation import join_broken_words
from mdmem.notes.prose import contained

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe]")
# These would make a heading of the line, or of the one above.
_LOOKS_LIKE_HEADING = re.compile(r"(?m)^ {0,3}(?=#+ |[-=]+ *$)")


def read_pages(path: str) -> str:
    """Return each page that has text, under a heading with its number."""
    import pypdfium2  # type: ignore[import-untyped]

    parts = []
    with pypdfium2.PdfDocument(path) as document:
        for number, page in enumerate(document, 1):
            # PDFium joins a line that ends in a hyphen to the next, and marks the place.
            text = page.get_textpage().get_text_bounded().replace("\x02", "-\n")
            page.close()
            if text := _CONTROL.sub("", text).strip():
                text = contained(_LOOKS_LIKE_HEADING.sub(r"\\", text))
                parts.append(f"## Page {number}\n\n{text}")
    return join_broken_words("\n\n".join(parts))
