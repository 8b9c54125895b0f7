"""The structure of a note's body: headings, code, tables, tags, links and symbols."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyromark

from mdmem.notes.links import Link, links_in, links_in_html

# Every passage below a heading repeats it.
LONGEST_HEADING = 300
_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_PLAIN_BLOCKS = ("Paragraph", "Item")
TAG = re.compile(
    r"#(?<!\S#)(?:\[\[([^\[\]\n]{1,300}+)\]\]|([^\s\0-,.:-@\[-^`{-~\u2010-\u205e\u3000-\u303f\uff00-\uff20]+))"
)
# `#facade` and `#e2e` are tags.
_COLOUR = re.compile(r"(?=.*\d)(?:[0-9a-fA-F]{2}){3,4}|[A-F]{6}|(?i:([a-f])\1{5})")
_PROPERTY = re.compile(r"^[ \t]*+(?:- )?(tags|alias)::[ \t]+(.*)", re.M | re.I)
_DEFINED = re.compile(
    r"^[ \t]*+(?:(?:export|default|public|private|static|abstract|async|pub(?:\(\w+\))?) +)*"
    r"(?:(?:defp?|defmodule|class|function|func|fn|fun|struct|enum|interface|trait|type|module) +"
    r"(?:\([^()\n]*\) *)?(?:self\.)?([A-Za-z_]\w{2,})|const +([A-Za-z_]\w{2,}) *= *(?:async *)?\("
    r"|(?i:create +(?:or +replace +)?(?:table|view|function) +(?:if +not +exists +)?)(\w{3,}))",
    re.M,
)
_SYMBOL = re.compile(r"`(?:\w+\.)*([A-Za-z_]\w{2,})(?:\(\))?`")


class Heading(NamedTuple):
    level: int
    text: str
    start: int


class Span(NamedTuple):
    start: int
    end: int


@dataclass
class Structure:
    """The parts found in a body. Offsets count characters from the start of the parsed text."""

    headings: list[Heading] = field(default_factory=list)
    code: list[Span] = field(default_factory=list)
    tables: list[Span] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    properties: list[tuple[str, str]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    """The functions, classes and tables that its blocks of code define."""
    mentions: list[str] = field(default_factory=list)
    """The identifiers that it quotes as inline code."""


def is_tag(word: str) -> bool:
    return bool(word) and not word.isdecimal() and not _COLOUR.fullmatch(word)


def parse_structure(text: str) -> Structure:
    found = Structure()
    literal: list[Span] = []
    in_html: list[Link] = []
    heading: tuple[int, int, list[str]] | None = None
    # With one byte for each character, the parser's offsets are offsets into `text`.
    events: Any = _PARSER.events_with_range(text.encode("ascii", "replace").decode())
    for event, where in events:
        if isinstance(event, str) or ("Text" in event and not heading):
            continue
        if "Start" in event:
            tag = event["Start"]
            if tag in _PLAIN_BLOCKS:
                continue
            span = Span(where["start"], where["end"])
            if tag == "HtmlBlock" and re.match(
                r"\s*<(style|script|pre|!--)", text[span.start : span.start + 12]
            ):
                literal.append(span)
            elif tag == "HtmlBlock":
                in_html += links_in_html(text, *span)
            elif isinstance(tag, str):
                continue
            elif "Heading" in tag:
                heading = (int(str(tag["Heading"]["level"])[-1]), span.start, [])
            elif "CodeBlock" in tag:
                # Logseq indents the list under a heading, which by the letter makes it code.
                if (
                    tag["CodeBlock"] == "Indented"
                    and text[span.start : span.start + 12].lstrip()[:2] == "- "
                ):
                    continue
                found.code.append(span)
                literal.append(span)
            elif "Table" in tag:
                found.tables.append(span)
        elif "Code" in event or "InlineHtml" in event:
            literal.append(Span(where["start"], where["end"]))
            if "InlineHtml" in event:
                in_html += links_in_html(text, *literal[-1])
            elif heading:
                heading[2].append(text[where["start"] : where["end"]].strip("`"))
        elif heading and "Text" in event:
            heading[2].append(text[where["start"] : where["end"]])
        elif heading and isinstance(event.get("End"), dict) and "Heading" in event["End"]:
            level, start, parts = heading
            found.headings.append(
                Heading(level, " ".join("".join(parts).split())[:LONGEST_HEADING], start)
            )
            heading = None
    prose = _blank(text, literal)
    tags = (match[1] or match[2].strip("/-") for match in TAG.finditer(prose))
    found.tags = [tag for tag in tags if is_tag(tag)]
    if "::" in prose:
        found.properties = [(key.lower(), value) for key, value in _PROPERTY.findall(prose)]
    found.links = sorted(links_in(prose) + in_html, key=lambda link: link.start)
    defined = (match for start, end in found.code for match in _DEFINED.finditer(text, start, end))
    found.defines = list(dict.fromkeys(match[match.lastindex or 0] for match in defined))
    found.mentions = [m[1] for start, end in literal if (m := _SYMBOL.fullmatch(text, start, end))]
    return found


def _blank(text: str, spans: list[Span]) -> str:
    """Overwrite each span of `text` with NULs, so that offsets stay as they are."""
    parts = []
    done = 0
    for start, end in spans:
        parts += [
            text[done:start],
            "\0" * (end - start - 1),
            "\n" if text[end - 1] == "\n" else "\0",
        ]
        done = end
    return "".join([*parts, text[done:]])
