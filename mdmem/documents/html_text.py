"""HTML, mended where markitdown would change its meaning. DOCX, PPTX and EPUB pass through it."""

import io
import re
from typing import Any, BinaryIO

from bs4 import BeautifulSoup, Tag
from markitdown import DocumentConverterResult, StreamInfo
from markitdown.converters import HtmlConverter

from mdmem.documents.list_numbers import LABEL, numeral
from mdmem.documents.superscripts import script

_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


class MendingHtmlConverter(HtmlConverter):
    def convert(
        self, file_stream: BinaryIO, stream_info: StreamInfo, **kwargs: Any
    ) -> DocumentConverterResult:
        encoding = stream_info.charset or "utf-8"
        soup = BeautifulSoup(file_stream.read(), "html.parser", from_encoding=encoding)
        for each in reversed(soup.find_all(["sup", "sub"])):
            _write_script(each)
        for each in soup.find_all("ol"):
            _keep_numbers(each)
        for text in soup.find_all(string=re.compile(r"\|")):
            if text.find_parent(["td", "th"]) and not text.PREFIX:  # A comment has a prefix.
                text.replace_with(text.replace("|", "\\|"))
        # What is still marked is a numbered heading, or another paragraph outside a list.
        mended = LABEL.sub(r"\1 ", str(soup)).encode()
        return super().convert(io.BytesIO(mended), StreamInfo(charset="utf-8"), **kwargs)


def _write_script(element: Tag) -> None:
    plain = element.get_text()
    written = script(plain, raised=element.name == "sup")
    if written == plain:
        return
    if not element.find("a"):
        element.string = written
        return
    for text in element.find_all(string=True):
        text.replace_with(script(text, raised=element.name == "sup"))


def _integer(value: object, default: int) -> int:
    return int(str(value)) if re.fullmatch(r"-?[0-9]{1,9}", str(value)) else default


def _take_label(item: Tag) -> str | None:
    """Remove and return the label that a DOCX's list item starts with."""
    first = item.find(string=True)
    if first is None or not (match := LABEL.match(first)):
        return None
    first.replace_with(first[match.end() :])
    return match[1]


def _keep_numbers(ordered: Tag) -> None:
    """Make a list show its own numbers. Markdown can only count up by one from a start."""
    items = ordered.find_all("li", recursive=False)
    step = -1 if ordered.has_attr("reversed") else 1
    number = _integer(ordered.get("start"), 1 if step > 0 else len(items))
    style = _LIST_TYPES.get(str(ordered.get("type")), "decimal")
    labels = []
    for item in items:
        number = _integer(item.get("value"), number)
        labels.append(_take_label(item) or f"{numeral(number, style)}.")
        number += step
    start = _integer(labels[0][:-1], -1) if labels else 1
    if start >= 0 and labels == [f"{start + at}." for at in range(len(items))]:
        ordered["start"] = str(start)
        return
    ordered.name = "ul"
    for item, label in zip(items, labels, strict=True):
        first = next((each for each in item.children if str(each).strip()), None)
        (first if isinstance(first, Tag) and first.name == "p" else item).insert(0, f"{label} ")
