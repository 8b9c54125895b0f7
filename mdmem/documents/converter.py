"""The process that reads documents, so that a document can be given up when its time is over.

It reads a request from each line, and answers on one.
"""

import json
import os
import re
import sys
import warnings
from typing import Any

from mdmem.documents.hyphenation import join_broken_words
from mdmem.documents.pages import read_pages

CONVERTERS = {"pdf": "Pdf", "docx": "Docx", "pptx": "Pptx", "epub": "Epub"}
SHEETS = ("xlsx", "xls")


def _plain_footnotes(text: str) -> str:
    """Drop the links to and from a DOCX's footnotes. `[[1]](#footnote-2)` reads as a wikilink."""
    text = re.sub(r"\[\[(\d+)]]\(#(?:foot|end)note-\d+\)", r"\\[\1\\]", text)
    return re.sub(r" ?\[↑]\(#(?:foot|end)note-ref-\d+\)", "", text)


def convert(path: str, kind: str) -> dict[str, Any]:
    if kind == "pages":  # This alone needs no extra.
        return {"text": read_pages(path)}
    if kind in SHEETS:
        from mdmem.documents.sheets import read_workbook

        # markitdown takes a title for the header, and gives stored values instead of shown ones.
        return {"text": read_workbook(path, kind)}
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # markitdown loads onnxruntime.
    from markitdown import StreamInfo, converters

    from mdmem.documents.comments import comment_section, docx_comments, pdf_comments, pptx_comments
    from mdmem.documents.html_text import MendingHtmlConverter
    from mdmem.documents.office_text import mended
    from mdmem.documents.pdf_scripts import scripts_kept
    from mdmem.documents.scans import scan_warnings

    # The one converter: left to choose, markitdown reads a damaged file as plain text.
    converter: Any = MendingHtmlConverter()
    if kind != "html":
        html, converter = converter, getattr(converters, f"{CONVERTERS[kind]}Converter")()
        converter._html_converter = html  # noqa: SLF001 (markitdown has no option for it)
    with mended(path, kind) if kind in ("docx", "pptx") else open(path, "rb") as stream:
        info = StreamInfo(extension=f".{kind}", charset="utf-8" if kind == "html" else None)
        with scripts_kept():
            result = converter.convert(stream, info)
    if kind == "pdf":
        text = join_broken_words(result.markdown)
    else:
        # A soft hyphen is invisible, but would split its word in the index.
        text = result.markdown.replace("\u00ad", "")
    if kind == "docx":
        text = _plain_footnotes(text)
    # A scan's comments must not hide that its pages were not read.
    is_scan = kind == "pdf" and not text.strip()
    comments_in = {"pdf": pdf_comments, "docx": docx_comments, "pptx": pptx_comments}.get(kind)
    if comments_in and not is_scan and (comments := comment_section(comments_in(path))):
        text = f"{text.rstrip()}\n\n{comments}"
    unread = scan_warnings(path) if kind == "pdf" and not is_scan else []
    return {"text": text, "title": result.title, "warnings": unread}


def main() -> None:
    warnings.simplefilter("ignore")
    answers = sys.stdout
    sys.stdout = sys.stderr  # What a library prints must not be taken for an answer.
    for line in sys.stdin:
        try:
            answer = convert(*json.loads(line))
        except Exception as error:  # Each format's library has errors of its own.
            answer = {"error": repr(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
