"""The comments in a document's margin, which markitdown leaves out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from mdmem.documents.office import Part, attribute, main_part
from mdmem.notes.prose import bullets, headline

# These hold a field's value, a link's description or a copy of another annotation's text.
_NOT_COMMENTS = ("Widget", "Link", "Popup")


class Comment(NamedTuple):
    place: str
    author: str
    text: str

    def __str__(self) -> str:
        label = ", ".join(filter(None, [self.place, self.author.strip()]))
        # Excel starts a note with its author's name.
        text = self.text.removeprefix(f"{self.author}:")
        return " ".join((f"{label}: {text}" if label else text).split())


def comment_section(comments: Iterable[Comment], heading: str = "## Comments") -> str:
    """Format comments as a list under `heading`. With none, the result is empty."""
    items = bullets(str(each) for each in comments if each.text.strip())
    return f"{heading}\n\n{items}" if items else ""


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(elements: Iterable[Element]) -> str:
    """Return the text of rich-text elements, with a space for each break."""
    return "".join(
        each.text or "" if _tag(each) in ("t", "text") else " "
        for element in elements
        for each in element.iter()
        if _tag(each) in ("t", "text", "p", "br", "tab")
    ).strip()


def _commented_passages(document: Part) -> dict[str, str]:
    """Return the text that each comment is attached to, by the comment's id."""
    pieces: dict[str, list[str]] = defaultdict(list)
    open_ids: set[str] = set()
    for element in document.find("*"):
        tag = _tag(element)
        if tag == "commentRangeStart":
            open_ids.add(attribute(element, "id"))
        elif tag == "commentRangeEnd":
            open_ids.discard(attribute(element, "id"))
        elif tag in ("t", "p", "br", "tab"):
            for key in open_ids:
                pieces[key].append(element.text or "" if tag == "t" else " ")
    return {key: "".join(each) for key, each in pieces.items()}


def docx_comments(path: str) -> Iterator[Comment]:
    with ZipFile(path) as archive:
        document = main_part(archive)
        comments = list(document.find_related("comments", "comment"))
        passages = _commented_passages(document) if comments else {}
    for each in comments:
        passage = headline(passages.get(attribute(each, "id"), ""))
        yield Comment(passage and f"On “{passage}”", attribute(each, "author"), _text([each]))


def pptx_comments(path: str) -> Iterator[Comment]:
    """Yield the slides' comments and replies, in both the older and the threaded form."""
    with ZipFile(path) as archive:
        deck = main_part(archive)
        people = [
            *deck.find_related("commentAuthors", "cmAuthor"),
            *deck.find_related("authors", "author"),
        ]
        names = {each.get("id"): each.get("name", "") for each in people}
        slides = deck.related("slide")
        listed = (slides.get(attribute(each, "id")) for each in deck.find("sldId"))
        for number, slide in enumerate(filter(None, listed), 1):
            for thread in slide.find_related("comments", "cm"):
                for each in [thread, *thread.findall(".//{*}reply")]:
                    text = _text(child for child in each if _tag(child) in ("text", "txBody"))
                    yield Comment(f"Slide {number}", names.get(each.get("authorId"), ""), text)


def _cell_comments(sheet: Part, names: dict[str | None, str]) -> Iterator[Comment]:
    threaded = [
        Comment(each.get("ref", ""), names.get(each.get("personId"), ""), _text([each]))
        for each in sheet.find_related("threadedComment", "threadedComment")
    ]
    yield from threaded
    # Each thread has a note too, with a copy of it for older programs.
    copies = {each.place for each in threaded}
    authors = {
        str(number): each.text or ""
        for number, each in enumerate(sheet.find_related("comments", "author"))
    }
    for each in sheet.find_related("comments", "comment"):
        if (cell := each.get("ref", "")) not in copies:
            text = "".join(run.text or "" for run in each.findall(".//{*}t"))
            yield Comment(cell, authors.get(each.get("authorId", ""), ""), text)


def xlsx_comments(path: str) -> dict[str, list[Comment]]:
    """Return the notes and threaded comments of each sheet, by the sheet's name."""
    with ZipFile(path) as archive:
        book = main_part(archive)
        people = book.find_related("person", "person")
        names = {each.get("id"): each.get("displayName", "") for each in people}
        sheets = book.related("worksheet")
        return {
            each.get("name", ""): list(_cell_comments(sheet, names))
            for each in book.find("sheet")
            if (sheet := sheets.get(attribute(each, "id")))
        }


def pdf_comments(path: str) -> Iterator[Comment]:
    from pdfminer.pdfpage import PDFPage
    from pdfminer.pdftypes import dict_value, list_value, resolve1
    from pdfminer.psparser import literal_name
    from pdfminer.utils import decode_text

    def text(value: object) -> str:
        data = resolve1(value)
        return decode_text(data) if isinstance(data, bytes) else ""

    with open(path, "rb") as stream:
        for number, page in enumerate(PDFPage.get_pages(stream), 1):
            for each in map(dict_value, list_value(page.annots)):
                if literal_name(resolve1(each.get("Subtype"))) not in _NOT_COMMENTS:
                    yield Comment(f"Page {number}", text(each.get("T")), text(each.get("Contents")))
