"""From a document's bytes to markdown."""

import io
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from math import inf
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from mdmem.config.settings import Settings
from mdmem.documents import archives
from mdmem.documents.canvas import read_canvas
from mdmem.documents.tables import csv_rows, table
from mdmem.errors import MdmemError, invalid, missing_extra
from mdmem.notes.document import parse_note
from mdmem.notes.prose import contained, fenced

UNPACKED_TIMES = 5
_PACKED = {"docx": "word/", "pptx": "ppt/", "xlsx": "xl/", "epub": "META-INF/container.xml"}
_BINARY = ("pdf", "xls", *_PACKED)
_SYNONYMS = {"htm": "html", "xhtml": "html", "tsv": "csv", "xlsm": "xlsx", "markdown": "md"}
_PROSE = ("", "txt", "text", "md", "mdx", "rst", "org", "adoc")
_READERS = ("markitdown", "xlfmt")
_SLIDE = re.compile(r"<!-- Slide number: (\d+) -->")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
# Naming the likely ones keeps a short file from being read as some rare one.
_ENCODINGS = "utf_8 utf_16 cp1252 cp932 gb18030 cp1251 cp949".split()
# charset_normalizer's own limit for how garbled a reading may be and still count as text.
_BINARY_CHAOS = 0.2


class Converted(NamedTuple):
    text: str
    title: str | None = None
    warnings: Sequence[str] = ()
    """What was guessed or left out. Each continues a sentence that starts with the file's name."""
    private: bool = False


def _kind(data: bytes, name: str, limit: int) -> str:
    """Return a document's format. What the content shows counts for more than the name."""
    suffix = PurePosixPath(name).suffix.lower().lstrip(".")
    suffix = _SYNONYMS.get(suffix, suffix)
    if data.startswith(archives.MAGIC + b"\3"):
        with archives.open_zip(
            io.BytesIO(data), "limits.document", limit * UNPACKED_TIMES
        ) as archive:
            names = archive.namelist()
        for kind, sign in _PACKED.items():
            if any(each.startswith(sign) for each in names):
                return kind
        raise invalid("it is an archive, and no document", "unpack it, or try `mdmem import`")
    if data.startswith(_OLD_OFFICE):
        if suffix in _PACKED or "EncryptedPackage".encode("utf-16-le") in data:
            raise invalid("it is encrypted", "save a copy without the password")
        if suffix not in ("xls", ""):
            raise invalid("it is in an old Office format", "save it as DOCX or PPTX")
        return "xls"
    if data[:1024].lstrip().startswith(b"%PDF-") or (suffix == "pdf" and b"%PDF-" in data[:1024]):
        if b"%%EOF" not in data[-65536:]:
            raise invalid("the PDF is cut short", "get it again")
        return "pdf"
    if suffix in _BINARY:
        raise invalid(f"it is damaged, or no {suffix.upper()} file", "get it again")
    return "html" if not suffix and re.match(rb"(?i)\W*(doctype )?html", data) else suffix


def _decoded(data: bytes) -> tuple[str, str | None]:
    """Return the text of `data`, and a warning if it is not valid Unicode.

    Spreadsheets still save CSV in their country's old encoding.
    """
    from charset_normalizer import from_bytes

    # With no threshold, every encoding that fits is listed, the likeliest first. UTF-8 goes before
    # them all, since the ranking takes short or odd UTF-8 for Chinese or Russian.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    best = min(readings, key=lambda each: each.encoding != "utf_8", default=None)
    guessed = best.encoding if best and not best.encoding.startswith("utf") else None
    warning = guessed and f"is not UTF-8, and was read as {guessed}"
    if best is None or (guessed and best.chaos >= _BINARY_CHAOS):
        repaired = data.decode(errors="replace")
        is_text = repaired.count("\ufffd") < _BINARY_CHAOS * len(repaired)
        best = from_bytes(repaired.encode(), cp_isolation=["utf_8"]).best() if is_text else None
        line = repaired.partition("\ufffd")[0].count("\n") + 1
        warning = f"has bytes that are not UTF-8, first on line {line}; they were read as \ufffd"
    if best is None or "\0" in str(best):
        raise invalid("it is binary, and of no kind that can be read", "give a document or text")
    return str(best), warning


def has_readers() -> bool:
    return all(map(find_spec, _READERS))


def needs_extra(name: str) -> bool:
    """Say whether `Documents.by_page` needs the extra for this file."""
    return not name.lower().endswith((".canvas", ".pdf"))


class Documents:
    """A converter of documents, which keeps one converting process for a whole batch."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.settings, self.scratch = settings, scratch
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            process.communicate()

    def convert(self, data: bytes, name: str) -> Converted:
        kind = _kind(data, name, self.settings.limits_document) if data else ""
        if kind in _BINARY:
            made = self._in_process_of_its_own(data, kind)
        else:
            text, warning = _decoded(data)
            made = self._from_text(text, kind, name)
            if warning:
                made = made._replace(warnings=[warning, *made.warnings])
        if not made.text.strip():
            if kind == "pdf":
                raise invalid("it has no text, as in a scan", "run it through OCR first")
            raise invalid("it has no text")
        return made

    def by_page(self, data: bytes, name: str) -> str:
        """Return an attachment's text, with a heading for each page or slide."""
        if name.lower().endswith(".canvas"):
            return read_canvas(data)
        if data and _kind(data, name, self.settings.limits_document) == "pdf":
            if text := self._in_process_of_its_own(data, "pages").text:
                return text
            raise invalid("it has no text, as in a scan", "run it through OCR first")
        text = self.convert(data, name).text
        return _SLIDE.sub(r"## Slide \1", contained(text)) if _SLIDE.match(text) else text

    def _from_text(self, text: str, kind: str, name: str) -> Converted:
        if kind == "html":
            return self._in_process_of_its_own(text.encode(), kind)
        if kind == "csv":
            warnings: list[str] = []
            rows = csv_rows(text, warnings.append)
            return Converted(contained(table(rows), below=0), warnings=warnings)
        text = re.sub(r"\r\n?", "\n", text)
        if kind == "md":
            note = parse_note(name, text.encode())
            header = fenced(note.header.text, "yaml") if note.header.source else ""
            return Converted(
                f"{header}\n\n{note.body.lstrip()}".strip(), note.title, private=note.private
            )
        return Converted(text if kind in _PROSE else fenced(text, kind))

    def _in_process_of_its_own(self, data: bytes, kind: str) -> Converted:
        if kind != "pages" and not has_readers():
            raise missing_extra(f"reading {kind.upper()}", "documents")
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mdmem.documents.converter"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        process = self.process
        assert process.stdin and process.stdout
        seconds = self.settings.limits_seconds
        timer = threading.Timer(seconds, process.kill)
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            file = Path(folder, "document")
            file.write_bytes(data)
            timer.start()
            try:
                process.stdin.write(json.dumps([str(file), kind]).encode() + b"\n")
                process.stdin.flush()
                line = process.stdout.readline()
            except BrokenPipeError:
                line = b""
            finally:
                late = timer.finished.is_set()
                timer.cancel()
        if not line.endswith(b"\n"):
            self.__exit__()
            if late:
                raise MdmemError(
                    "limit",
                    f"reading it is over the limit of {seconds:g} seconds",
                    "raise limits.seconds",
                )
        answer = json.loads(line) if line.endswith(b"\n") else {"error": "its reader crashed"}
        if fault := answer.get("error"):
            if re.search("(?i)password|encrypt", fault):
                raise invalid("it is encrypted", "save a copy without the password")
            raise invalid(f"it is cut short or damaged ({fault.partition('(')[0]})", "get it again")
        text = contained(answer["text"], below=0)
        return Converted(text, answer.get("title"), answer.get("warnings", ()))
