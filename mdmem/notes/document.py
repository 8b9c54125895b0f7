"""A parsed note. Loose input is tamed here, once."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from mdmem.base.errors import invalid
from mdmem.base.patterns import fold
from mdmem.base.settings import Settings
from mdmem.notes.dates import date_in_name, date_problem, read_date
from mdmem.notes.header import Header, read_header
from mdmem.notes.links import Link, links_in_header
from mdmem.notes.markdown import Structure, parse_structure
from mdmem.notes.names import without_suffix
from mdmem.notes.yaml_values import as_text

CREATED_KEYS = ("created", "date", "createdat", "created_at", "created-at", "date created")
UPDATED_KEYS = ("updated", "updatedat", "updated_at", "updated-at", "modified", "date modified")
_DATE_KEYS = frozenset(CREATED_KEYS + UPDATED_KEYS)
TAG_KEYS = ("tags", "tag")
ALIAS_KEYS = ("aliases", "alias")
_SAYS_PRIVATE = re.compile(r"""^[ \t"']*+private["' \t]*[:=]+[ \t"']*(true|yes)\b""", re.I | re.M)
LONGEST_TITLE = 300
ENCRYPTED = b"\0GITCRYPT"


@dataclass(frozen=True)
class Document:
    """A note's bytes and what they mean. `text == header.source + body`."""

    path: str
    raw: bytes
    text: str
    header: Header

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
        """Whether the bytes are UTF-8, so that an edit could keep all the others."""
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
        return without_suffix(self.path.rpartition("/")[2])

    @cached_property
    def title(self) -> str:
        headings = (heading.text for heading in self.structure.headings if heading.text)
        title = ", ".join(scalars(self.get("title"))) or next(headings, self.name)
        return " ".join(title.split())[:LONGEST_TITLE]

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
        return _unique([*read_tags([self.get(*TAG_KEYS), inline]), *self.structure.tags])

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
        """Also when the header that says so is mistyped, unclosed or in another encoding."""
        start = self.text[:4096].replace("\0", "").replace("\r", "\n").lstrip("\ufeff\ufffd \t\r\n")
        unread = start if start.startswith(("--", "++", "{")) else ""
        doubtful = unread if self.header.kind == "none" else self.header.text
        return self.flag("private") or bool(_SAYS_PRIVATE.search(doubtful))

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
        if not self.is_text:
            return "it is not UTF-8 text; save it as UTF-8 to search and edit all of it"
        if "\r" in self.text and "\n" not in self.text:
            return "its lines end in a carriage return alone; save it with LF or CRLF"
        if self.header.problem:
            return f"frontmatter, line {self.header.problem.line}: {self.header.problem.reason}"
        for name, key in self._keys.items():
            if name in _DATE_KEYS and (reason := date_problem(self.header.values[key])):
                return f"frontmatter, line {self.header.line_of(key)}: {reason}"
        return None


def parse_note(path: str, raw: bytes, header_limit: int = Settings.limits_frontmatter) -> Document:
    text = raw.decode("utf-8", errors="replace")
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
    """Tags from a list, or from text split on commas and before each `#`."""
    pieces = (piece for item in scalars(value) for piece in re.split(r"[,，]|(?<!\S)#", item))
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
