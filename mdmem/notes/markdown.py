"""The structure of a note's body: headings, code, tables, tags and links."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyromark

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_TAG = re.compile(
    r"(?<!\S)#(?:\[\[([^\[\]\n]+)\]\]|([^\s\0!-,.:-@\[-^`{-~\u2010-\u205e\u3000-\u303f\uff00-\uff20]+))"
)
_PROPERTY = re.compile(r"^[ \t]*(?:- )?(tags|alias)::[ \t]+(.*)", re.M | re.I)
_WIKILINK = re.compile(r"(!?)\[\[([^\[\]|#\n]+?)\\?(?:[#|][^\[\]\n]*)?\]\]")


class Heading(NamedTuple):
    level: int
    text: str
    start: int


class Span(NamedTuple):
    start: int
    end: int


class Link(NamedTuple):
    """`start` and `end` enclose `target` as it is written."""

    kind: str
    target: str
    start: int
    end: int


@dataclass
class Structure:
    """Offsets count characters from the start of the text that was parsed."""

    headings: list[Heading] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    properties: list[tuple[str, str]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


def parse_structure(text: str) -> Structure:
    found = Structure()
    literal: list[Span] = []
    heading: tuple[int, int, list[str]] | None = None
    # With one byte for each character, the parser's offsets are offsets into `text`.
    events: Any = _PARSER.events_with_range(text.encode("ascii", "replace").decode())
    for event, where in events:
        if isinstance(event, str):
            continue
        if "Start" in event:
            tag, span = event["Start"], Span(where["start"], where["end"])
            if tag == "HtmlBlock" and re.match(
                r"\s*<(style|script|pre|!--)", text[span.start :][:12]
            ):
                literal.append(span)
            elif isinstance(tag, str):
                continue
            elif "Heading" in tag:
                heading = (int(str(tag["Heading"]["level"])[-1]), span.start, [])
            elif "CodeBlock" in tag:
                found.code.append(span)
                literal.append(span)
            elif "Table" in tag:
                found.tables.append(span)
        elif "Code" in event or "InlineHtml" in event:
            literal.append(Span(where["start"], where["end"]))
            if heading and "Code" in event:
                heading[2].append(text[where["start"] : where["end"]].strip("`"))
        elif heading and "Text" in event:
            heading[2].append(text[where["start"] : where["end"]])
        elif heading and isinstance(event.get("End"), dict) and "Heading" in event["End"]:
            level, start, parts = heading
            found.headings.append(Heading(level, " ".join("".join(parts).split()), start))
            heading = None
    prose = _blank(text, literal)
    tags = (match[1] or match[2].strip("/-") for match in _TAG.finditer(prose))
    found.tags = [tag for tag in tags if tag and not tag.isdecimal()]
    if "::" in prose:
        found.properties = [(key.lower(), value) for key, value in _PROPERTY.findall(prose)]
    found.links = wikilinks(prose)
    return found


def wikilinks(text: str) -> list[Link]:
    return [
        Link("embed" if match[1] else "wikilink", match[2], *match.span(2))
        for match in _WIKILINK.finditer(text)
    ]


def _blank(text: str, spans: list[Span]) -> str:
    """`text` with each span overwritten by NULs, so that offsets stay as they are."""
    parts, done = [], 0
    for start, end in spans:
        parts += [
            text[done:start],
            "\0" * (end - start - 1),
            "\n" if text[end - 1] == "\n" else "\0",
        ]
        done = end
    return "".join([*parts, text[done:]])
