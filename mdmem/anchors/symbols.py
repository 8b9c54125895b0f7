"""Finding where a name is defined, in any language that is indented as people usually do."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MOST_NAMED, MOST_DEFINITIONS = 40, 20
LONGEST_LINE = 500
_KEYWORDS = (
    "def|class|fn|func|fun|function|struct|enum|union|trait|interface|type|module|mod|object|record"
    "|const|static|sub|defp|macro_rules!|#\\s*define"
)
_STATEMENT = r"(?:return|else|if|while|for|switch|case|await|new|throw|yield|assert|with|not)\b"
# In order of certainty. `NAME` stands for the name.
_DEFINITIONS = (
    rf"\s*(?:[\w()]+ )*?(?:{_KEYWORDS})\*? +(?:\([^)]*\) *)?(?:self\.)?NAME\b(?![.:]\w)",
    r"(?:(?:export|let|var|val) )*[\"']?NAME[\"']?\s*(?::|=(?!=))",
    # A function with no keyword, as in C and Java.
    rf"(?!\s*{_STATEMENT})(?:[\w<>\[\],:*& \t]*[ *&:])?NAME *\((?:[^;]*\{{\s*|[^;]*\{{.*\}}\s*)$",
    rf"(?!\s|{_STATEMENT})(?:[\w<>\[\],:*& ]*[ *&:])?NAME *\([^;]*$",
    rf"\s+(?!\s|{_STATEMENT})[\w<>\[\],]+(?: [\w<>\[\],*&]+)* [*&]?NAME *\([^;]*$",
    r"\s*(?:(?:let|var|val) )?[\"']?NAME[\"']?\s*(?::|=(?!=))",
)
# Words that only code has: in backticks, before a bracket, or joined by `_` or by capitals.
_CODE_WORD = re.compile(
    r"`([A-Za-z_][\w.]{2,80})(?:\(\))?`|\b([A-Za-z_]\w{2,80})\(\)"
    r"|\b([A-Za-z\d]{0,40}_\w{2,80}|[A-Za-z][a-z\d]{1,40}[A-Z]\w{1,80})\b"
)


class Span(NamedTuple):
    """The first and the last of some lines, counted from 1."""

    first: int
    last: int

    def overlaps(self, other: "Span") -> bool:
        return self.first <= other.last and other.first <= self.last

    def of(self, lines: Sequence[str]) -> Sequence[str]:
        return lines[max(self.first, 1) - 1 : self.last]


def names_in(text: str) -> list[str]:
    """Return the words of a note that may name something in code."""
    names = (match[match.lastindex or 0] for match in _CODE_WORD.finditer(text))
    return list(dict.fromkeys(names))[:MOST_NAMED]


def definitions_of(name: str, lines: Sequence[str]) -> list[Span]:
    """Return the places that define `name`, longest first, since a stub or an overload is short.

    In `Class.method`, each part lies in the one before.
    """
    spans = [Span(1, len(lines))]
    for part in re.split(r"\.|::", name):
        spans = _definitions_in(part, lines, spans[0]) if spans and part else []
    return spans


def _definitions_in(name: str, lines: Sequence[str], within: Span) -> list[Span]:
    numbers = range(within.first - 1, within.last)
    mentions = [at for at in numbers if name in lines[at] and len(lines[at]) < LONGEST_LINE]
    for pattern in _DEFINITIONS if mentions else ():
        matches = re.compile(pattern.replace("NAME", re.escape(name))).match
        if starts := [at for at in mentions if matches(lines[at])][:MOST_DEFINITIONS]:
            spans = (Span(at + 1, _end_of_block(lines, at) + 1) for at in starts)
            return sorted(spans, key=lambda span: span.first - span.last)
    return []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _end_of_block(lines: Sequence[str], start: int) -> int:
    """Return the last line of what is indented under `start`, with the bracket that closes it."""
    indent = _indent(lines[start])
    last = start
    in_braces = lines[start].rstrip().endswith("{")
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        # In C, labels and the preprocessor's lines stand at the margin.
        if not text or (in_braces and re.fullmatch(r"#.*|\w+:", text)):
            continue
        if _indent(lines[at]) > indent:
            last = at
        elif text[0] == "{" or re.match(r"[)\]].*[:{]$", text):
            last = at
            in_braces = text.endswith("{")
        else:
            closes = _indent(lines[at]) == indent and re.match(r"[})\]]|end\b", text)
            return at if closes else last
    return last
