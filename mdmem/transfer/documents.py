"""From a document's bytes to markdown."""

import io
import json
import re
import subprocess
import sys
import tempfile
import threading
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from mdmem.base.errors import MdmemError, invalid, missing_extra
from mdmem.base.settings import Settings
from mdmem.notes.document import parse_note
from mdmem.notes.prose import contained, fenced
from mdmem.transfer import archives
from mdmem.transfer.tables import csv_rows, table

UNPACKED_TIMES = 5
_PACKED = {"docx": "word/", "pptx": "ppt/", "xlsx": "xl/", "epub": "META-INF/container.xml"}
_BINARY = ("pdf", "xls", *_PACKED)
_SYNONYMS = {"htm": "html", "xhtml": "html", "tsv": "csv", "xlsm": "xlsx", "markdown": "md"}
_PROSE = ("", "txt", "text", "md", "mdx", "rst", "org", "adoc")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
# Naming the likely ones keeps a short file from being read as some rare one.
_ENCODINGS = "utf_16 cp1252 cp932 gb18030 cp1251 cp949".split()


class Converted(NamedTuple):
    text: str
    title: str | None = None
    encoding: str | None = None
    """One that had to be guessed."""
    private: bool = False


def _kind(data: bytes, name: str, limit: int) -> str:
    """What the content shows counts for more than the name."""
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
    """Spreadsheets still save CSV in their country's old encoding."""
    from charset_normalizer import from_bytes

    is_utf8 = data.decode(errors="replace").encode() == data
    best = None if is_utf8 else from_bytes(data, cp_isolation=_ENCODINGS).best()
    text = data.decode() if is_utf8 else str(best or "\0")
    if "\0" in text:
        raise invalid("it is binary, and of no kind that can be read", "give a document or text")
    guessed = best.encoding if best and not best.encoding.startswith("utf") else None
    return text.removeprefix("\ufeff"), guessed


class Documents:
    """Keeps one converting process for a whole batch."""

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
            text, guessed = _decoded(data)
            made = self._from_text(text, kind, name)._replace(encoding=guessed)
        if not made.text.strip():
            scan = invalid("it has no text, as in a scan", "run it through OCR first")
            raise scan if kind == "pdf" else invalid("it has no text")
        return made

    def _from_text(self, text: str, kind: str, name: str) -> Converted:
        if kind == "html":
            return self._in_process_of_its_own(text.encode(), kind)
        if kind == "csv":
            return Converted(table(csv_rows(text)))
        text = re.sub(r"\r\n?", "\n", text)
        if kind == "md":
            note = parse_note(name, text.encode())
            header = fenced(note.header.text, "yaml") if note.header.source else ""
            return Converted(
                f"{header}\n\n{note.body.lstrip()}".strip(), note.title, private=note.private
            )
        return Converted(contained(text, below=0) if kind in _PROSE else fenced(text, kind))

    def _in_process_of_its_own(self, data: bytes, kind: str) -> Converted:
        if not find_spec("markitdown"):
            raise missing_extra(f"reading {kind.upper()}", "documents")
        process = self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", "mdmem.transfer.converter"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        seconds = self.settings.limits_seconds
        timer = threading.Timer(seconds, process.kill)
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            (file := Path(folder, "document")).write_bytes(data)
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
        return Converted(contained(answer["text"], below=0), answer.get("title"))
