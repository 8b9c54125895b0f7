"""A parsed note. Loose input is tamed here, once."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from mdmem.config.settings import Settings
from mdmem.errors import invalid
from mdmem.files.patterns import fold
from mdmem.notes.dates import date_in_name, date_problem, read_date
from mdmem.notes.header import Header, read_header
from mdmem.notes.links import Link, links_in_header
from mdmem.notes.markdown import Structure, parse_structure
from mdmem.notes.names import is_template, shown_name, without_suffix
from mdmem.notes.private import private_line
from mdmem.notes.yaml_values import as_text

CREATED_KEYS = ("created", "date", "createdat", "created_at", "created-at", "date created")
UPDATED_KEYS = ("updated", "updatedat", "updated_at", "updated-at", "modified", "date modified")
_DATE_KEYS = frozenset(CREATED_KEYS + UPDATED_KEYS)
TAG_KEYS = ("tags", "tag")
ALIAS_KEYS = ("aliases", "alias")
_TEXT_KEYS = frozenset(("title", "description", "summary", *TAG_KEYS, *ALIAS_KEYS))
LONGEST_TITLE = 300
_BETWEEN_TAGS = r"[,，]|(?<!\S)#|(?<=\]\])\s*(?=\[\[)"
_TARGET = r"(?:\((?>(?:[^()\n]|\([^()\n]{0,200}+\)){0,2000})\)|\[[^\[\]\n]{0,200}+\])"
_IMAGE = rf"!\[(?>(?:[^\[\]\n]|\[[^\[\]\n]{{0,500}}+\]){{0,500}})\]{_TARGET}?"
# Comments, images, badges, markup and tags may stand above a title.
_NO_PROSE = re.compile(
    r"(?s:<!--.{0,2000}?-->|%%.{0,2000}?%%)|<[^<>]{1,500}+>|#[^\s#]++"
    rf"|\[{_IMAGE}\]{_TARGET}|{_IMAGE}(?:\{{[^{{}}\n]{{0,200}}+\}})?"
)
ENCRYPTED = b"\0GITCRYPT"


@dataclass(frozen=True)
class Document:
    """A note's bytes and what they mean. `text == header.source + body`."""

    path: str
    raw: bytes
    text: str
    header: Header
    prefix: str = ""
    """The start of `path` that names another source, such as `repo:`."""

    @cached_property
    def body(self) -> str:
        return self.text[len(self.header.source) :]

    @property
    def body_line(self) -> int:
        return self.header.source.count("\n") + 1

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    @cached_property
    def is_text(self) -> bool:
        """Whether the text is just the bytes in UTF-8, so that an edit keeps all the others."""
        return self._is_utf8 and not _ends_lines_with_cr(self.raw)

    @property
    def _is_utf8(self) -> bool:
        return "\0" not in self.text and (
            "\ufffd" not in self.text or self.text.encode() == self.raw
        )

    @cached_property
    def newline(self) -> str:
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    @cached_property
    def structure(self) -> Structure:
        return parse_structure(self.body)

    @cached_property
    def _keys(self) -> dict[str, str]:
        # Sorted so that `tags` wins over `Tags` when a note has both.
        return {key.lower(): key for key in sorted(self.header.values)}

    def key(self, *names: str) -> str | None:
        """The first of these lowercase keys that the header has, as it is spelled there."""
        return next(filter(None, map(self._keys.get, names)), None)

    def get(self, *names: str) -> Any:
        key = self.key(*names)
        return None if key is None else self.header.values[key]

    @property
    def id(self) -> str | None:
        return next(iter(scalars(self.get("id"))), None)

    @property
    def name(self) -> str:
        return without_suffix(self.own_path.rpartition("/")[2])

    @property
    def own_path(self) -> str:
        """Its path within its source."""
        return self.path.removeprefix(self.prefix)

    @cached_property
    def title(self) -> str:
        title = ", ".join(scalars(self.get("title"))) or self._opening_heading()
        return " ".join((title or shown_name(self.own_path)).split())[:LONGEST_TITLE]

    def _opening_heading(self) -> str:
        """Return the level-one heading that comes before any prose, if there is one."""
        first = next((each for each in self.structure.headings if each.text), None)
        if not first or first.level != 1:
            return ""
        above = _NO_PROSE.sub("", self.body[: first.start])
        # A Logseq page goes by its file name, and its headings are blocks of its outline.
        is_outline = self.header.kind == "logseq" or above.endswith("- ")
        return "" if is_outline or re.search(r"\w", above) else first.text

    @property
    def titles(self) -> set[str]:
        """The titles that links and refs find it by. With no `title`, its first heading is one."""
        headings = (each.text for each in self.structure.headings if each.text)
        return {self.title, self.title if self.get("title") else next(headings, self.title)}

    @cached_property
    def types(self) -> tuple[str, ...]:
        return _unique(
            [
                unbracketed(p)
                for item in scalars(self.get("type"))
                for p in (_split(item) if "]]," in item else [item])
            ]
        ) or ("note",)

    def has_type(self, name: str) -> bool:
        return name in map(str.lower, self.types)

    @cached_property
    def tags(self) -> tuple[str, ...]:
        inline = [value for key, value in self.structure.properties if key == "tags"]
        in_text = () if self._is_quoted_text else self.structure.tags
        return _unique([*read_tags([self.get(*TAG_KEYS), inline]), *in_text])

    @property
    def _is_quoted_text(self) -> bool:
        """Whether it is an imported chat or a document, in which `#include` is no tag."""
        if not self.key("source_hash"):
            return False
        is_markdown = as_text(self.get("source")).lower().endswith((".md", ".markdown"))
        return bool(self.key("last_message")) or (self.has_type("source") and not is_markdown)

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        value = self.get(*ALIAS_KEYS)
        inline = [value for key, value in self.structure.properties if key == "alias"]
        listed = scalars(value) if isinstance(value, list) else _split(as_text(value))
        return _unique([unbracketed(item) for item in listed + _split(",".join(inline))])

    @cached_property
    def created(self) -> datetime | None:
        return self._date(CREATED_KEYS) or date_in_name(self.name)

    @property
    def updated(self) -> datetime | None:
        return self._date(UPDATED_KEYS)

    def _date(self, names: tuple[str, ...]) -> datetime | None:
        dates = (read_date(self.get(name)) for name in names if name in self._keys)
        return next(filter(None, dates), None)

    def flag(self, name: str) -> bool:
        """Whether a key is set to anything but a plain no, so that a typo still hides a note."""
        values = (value for key, value in self.header.values.items() if key.lower() == name)
        return any(as_text(v).lower() not in ("", "false", "no", "off", "0") for v in values)

    @property
    def private(self) -> bool:
        """Whether the note asks to be hidden from agents, in its frontmatter or by a slip."""
        return self.flag("private") or self._private_line is not None

    @cached_property
    def _private_line(self) -> int | None:
        def code() -> list[tuple[int, int]]:
            return [(block.start, block.end) for block in self.structure.code]

        return private_line(self.text, self.header, code)

    @cached_property
    def links(self) -> list[Link]:
        """Links with offsets into `text`. One in the header has its key as its kind."""
        in_body = (link.shifted(len(self.header.source)) for link in self.structure.links)
        return [*links_in_header(self.header), *in_body]

    @property
    def files(self) -> tuple[str, ...]:
        return _unique(scalars(self.get("files")))

    @property
    def problem(self) -> str | None:
        """The first thing that could not be read."""
        if self.raw.startswith(ENCRYPTED):
            return "it is encrypted; run `git-crypt unlock`"
        if not self._is_utf8:
            return "it is not UTF-8 text; save it as UTF-8 to search and edit all of it"
        if is_template(self.path) and re.search(r"\{\{|<%", self.header.source):
            return None  # Its header is complete only once the editor has filled it in.
        if self.header.problem:
            broken = f"frontmatter, line {self.header.problem.line}: {self.header.problem.reason}"
            if self._private_line:
                broken += f"; line {self._private_line}: private still hides the note from agents"
            return broken
        if self._private_line and not self.flag("private"):
            return (
                f"line {self._private_line}: private is misspelt or outside the frontmatter, and "
                "still hides the note from agents; make it a plain `private: true` at the top, "
                "or put it in a code block"
            )
        for name, key in self._keys.items():
            if name in _DATE_KEYS and (reason := date_problem(self.header.values[key])):
                return f"frontmatter, line {self.header.line_of(key)}: {reason}"
        if cut := self.header.cut_by_comment(_TEXT_KEYS):
            return f"frontmatter, line {cut.line}: {cut.reason}"
        return None


def _ends_lines_with_cr(raw: bytes) -> bool:
    return b"\n" not in raw and b"\r" in raw


def parse_note(path: str, raw: bytes, header_limit: int = Settings.limits_frontmatter) -> Document:
    text = raw.decode("utf-8", errors="replace")
    if _ends_lines_with_cr(raw):
        text = text.replace("\r", "\n")
    return Document(path, raw, text, read_header(text, header_limit))


def encoded(text: str) -> bytes:
    """Text from a caller, as a note can hold it."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise invalid("the text is not valid UTF-8", "convert it to UTF-8 first") from None
    if b"\0" in data:
        raise invalid("the text holds NUL bytes", "convert it to UTF-8 text first")
    return data


def read_tags(value: object) -> tuple[str, ...]:
    """Tags from a list, or from text split on commas, before each `#` and between links."""
    pieces = (piece for item in scalars(value) for piece in re.split(_BETWEEN_TAGS, item))
    return _unique([piece.strip(" \t[]").lstrip("#") for piece in pieces])


def scalars(value: object) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in scalars(item)]
    text = "" if isinstance(value, dict) else as_text(value).strip()
    return [text] if text else []


def _split(text: str) -> list[str]:
    return [piece.strip() for piece in re.findall(r"(?:\[\[[^\[\]]{1,300}+\]\]|[^,])+", text)]


def unbracketed(text: str) -> str:
    return text[2:-2] if text.startswith("[[") and text.endswith("]]") else text


def _unique(items: list[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for item in filter(None, items):
        first.setdefault(fold(item), item)
    return tuple(first.values())
