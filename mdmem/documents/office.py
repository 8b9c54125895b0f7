"""The XML parts of a DOCX, XLSX or PPTX file, and the relationships between them."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring, iterparse, register_namespace, tostring
from zipfile import ZipFile


def attribute(element: Element, name: str) -> str:
    """Return the attribute `name` that has a namespace, whichever one that is."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


@dataclass(frozen=True)
class Part:
    archive: ZipFile
    name: str

    def find(self, tag: str) -> list[Element]:
        """Return this part's elements with `tag`, in any namespace."""
        return fromstring(self.archive.read(self.name)).findall(f".//{{*}}{tag}")

    @contextmanager
    def editing(self) -> Iterator[Element]:
        """Yield this part's root, and then store it in the archive, which is open for appending."""
        data = self.archive.read(self.name)
        # The reader of equations knows their elements by prefix.
        for _, (prefix, address) in iterparse(io.BytesIO(data), ["start-ns"]):
            if prefix:
                with suppress(ValueError):  # `ns0` and the like are reserved.
                    register_namespace(prefix, address)
        root = fromstring(data)
        yield root
        self.archive.filelist.remove(self.archive.getinfo(self.name))
        del self.archive.NameToInfo[self.name]
        self.archive.writestr(self.name, tostring(root, encoding="utf-8"))

    def related(self, kind: str) -> dict[str, "Part"]:
        """Return the parts that this one refers to as `kind`, by the relationship's id."""
        folder, file = posixpath.split(self.name)
        listing = Part(self.archive, posixpath.join(folder, "_rels", f"{file}.rels"))
        names = set(self.archive.namelist())
        parts = {}
        for each in listing.find("Relationship") if listing.name in names else []:
            target = posixpath.join("/", folder, unquote(each.get("Target", "")))
            name = posixpath.normpath(target).lstrip("/")
            if each.get("Type", "").endswith(f"/{kind}") and name in names:
                parts[each.get("Id", "")] = Part(self.archive, name)
        return parts

    def find_related(self, kind: str, tag: str) -> Iterator[Element]:
        for part in self.related(kind).values():
            yield from part.find(tag)


def main_part(archive: ZipFile) -> Part:
    """Return the document, workbook or presentation itself."""
    parts = Part(archive, "").related("officeDocument")
    return next(iter(parts.values()), Part(archive, "word/document.xml"))
