"""Office files, mended before they are read where their readers would drop or change text."""

import io
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement
from zipfile import ZipFile

from mdmem.documents.list_numbers import Numbering, Styles, marked, setting
from mdmem.documents.office import Part, main_part
from mdmem.documents.superscripts import script

# The DOCX reader drops these with their text, so each becomes an element that it knows.
_READ_AS = dict.fromkeys(("fldSimple", "dir", "bdo", "ruby", "rubyBase"), "smartTag")
_READ_AS |= {"cr": "br", "ptab": "tab"}


def mended(path: str, kind: str) -> io.BytesIO:
    """Return a copy of a DOCX, PPTX or XLSX file that reads as its editor shows it."""
    copy = io.BytesIO(Path(path).read_bytes())
    with ZipFile(copy, "a") as archive:
        main = main_part(archive)
        if kind == "docx":
            _mend_docx(main)
            return copy
        parts = [*main.related("sharedStrings").values(), *main.related("worksheet").values()]
        for slide in main.related("slide").values():
            parts += [slide, *slide.related("notesSlide").values()]
        for part in parts:
            data = archive.read(part.name)
            if b"vertAlign" in data or b"baseline=" in data:
                with part.editing() as root:
                    _write_scripts(root)
    return copy


def _position(run: Element) -> str:
    """Return `superscript` or `subscript` if a run on a slide or in a cell is one."""
    properties = run.find("{*}rPr")
    if properties is None:
        return ""
    if (alignment := properties.find("{*}vertAlign")) is not None:
        return alignment.get("val", "")
    shift = properties.get("baseline", "")
    return shift.strip("0%") and ("subscript" if shift.startswith("-") else "superscript")


def _write_scripts(root: Element) -> None:
    for parent in root.findall(".//{*}r/.."):
        for position, runs in groupby(parent, _position):
            texts = [text for run in runs for text in run.findall("{*}t")]
            if texts and position in ("superscript", "subscript"):
                whole = "".join(each.text or "" for each in texts)
                for each in texts:
                    each.text = ""
                texts[0].text = script(whole, raised=position == "superscript")


def _mend_docx(document: Part) -> None:
    styles = Styles(document.find_related("styles", "style"))
    numbering = Numbering(
        document.find_related("numbering", "num"),
        document.find_related("numbering", "abstractNum"),
        styles,
    )
    notes = [*document.related("footnotes").values(), *document.related("endnotes").values()]
    for part in [document, *notes]:
        with part.editing() as root:
            space = root.tag[: root.tag.find("}") + 1]
            for old, new in _READ_AS.items():
                for element in root.findall(f".//{space}{old}"):
                    element.tag = space + new
            for properties in root.findall(f".//{space}r/{space}rPr"):
                position = styles.setting(setting(properties, "rStyle"), "rPr/vertAlign")
                if position and not setting(properties, "vertAlign"):
                    SubElement(properties, f"{space}vertAlign", {f"{space}val": position})
            for paragraph in _shown_paragraphs(root, space):
                label = numbering.label(paragraph)
                if label and paragraph.find(f".//{space}t") is not None:
                    run = Element(f"{space}r")
                    SubElement(run, f"{space}t").text = marked(label)
                    paragraph.insert(1, run)  # After the paragraph's properties.


def _shown_paragraphs(root: Element, space: str) -> Iterator[Element]:
    # A text box is stored twice, and the reader takes the fallback.
    copies = set(root.findall(f".//{{*}}Choice//{space}p"))
    for each in root.findall(f".//{space}p"):
        changes = {mark.tag.removeprefix(space) for mark in each.findall("{*}pPr/{*}rPr/*")}
        if each not in copies and not changes & {"del", "moveFrom"}:
            yield each
