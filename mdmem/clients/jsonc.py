"""Editing JSON with comments in place. A removal undoes an insertion byte for byte."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mdmem.files.sections import newline_of

_TOKEN = re.compile(
    r'[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/|("(?>(?:[^"\\]++|\\.)*)"|[{}\[\]:,]|[^\s{}\[\]:,"/]+|.)',
    re.S,
)


@dataclass
class Node:
    start: int
    end: int
    value: Any
    members: list["Member"] = field(default_factory=list)

    def get(self, key: str) -> "Member | None":
        return next((member for member in reversed(self.members) if member.key == key), None)


@dataclass
class Member:
    key: str | None
    start: int
    node: Node
    comma: int | None = None
    """Where the comma after it is."""


def parse(text: str) -> Node:
    """Parse JSON that may have comments, or raise `json.JSONDecodeError`."""
    tokens = (match for match in _TOKEN.finditer(text) if match[1])
    try:
        root = _value(text, next(tokens), tokens)
    except (StopIteration, RecursionError):
        raise json.JSONDecodeError("it ends too early", text, len(text)) from None
    if extra := next(tokens, None):
        raise json.JSONDecodeError("there is more after its end", text, extra.start())
    return root


def _value(text: str, token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    def unexpected(at: re.Match[str]) -> json.JSONDecodeError:
        return json.JSONDecodeError("something unexpected", text, at.start())

    if token[0] not in ("{", "["):
        try:
            return Node(token.start(), token.end(), json.loads(token[0]))
        except ValueError:
            raise unexpected(token) from None
    opening = token.start()
    is_object = token[0] == "{"
    closer = "}" if is_object else "]"
    members = []
    token = next(tokens)
    while token[0] != closer:
        key = None
        start = token.start()
        if is_object:
            key = _value(text, token, tokens).value
            if not isinstance(key, str) or next(tokens)[0] != ":":
                raise unexpected(token)
            token = next(tokens)
        members.append(Member(key, start, _value(text, token, tokens)))
        token = next(tokens)
        if token[0] == ",":
            members[-1].comma = token.start()
            token = next(tokens)
        elif token[0] != closer:
            raise unexpected(token)
    value = {m.key: m.node.value for m in members} if is_object else [m.node.value for m in members]
    return Node(opening, token.end(), value, members)


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _written(text: str, value: Any, indent: str | None) -> str:
    """Format `value` in the file's own style, or on one line if `indent` is None."""
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    step = re.search(r'\n([ \t]+)"', text)
    spelled = json.dumps(value, indent=step[1] if step else "  ", ensure_ascii=False)
    return spelled.replace("\n", newline_of(text) + indent)


def insert(text: str, parent: Node, key: str | None, value: Any) -> str:
    """Add `value` to `parent` as its last member."""
    last = parent.members[-1] if parent.members else None
    newline = newline_of(text)
    end = len(text[: parent.end - 1].rstrip())
    outer = _indent_at(text, parent.start)
    one_line = not re.search(r"[\r\n]", text[parent.start : parent.end])
    if not last:
        indent = outer + "  "
    elif one_line:
        indent = None
    else:
        indent = _indent_at(text, last.start)
    member = (f"{json.dumps(key)}: " if key is not None else "") + _written(text, value, indent)
    member = " " + member if indent is None else newline + indent + member
    if not last:
        return text[:end] + member + (newline + outer if one_line else "") + text[end:]
    if last.comma is not None:
        return f"{text[:end]}{member},{text[end:]}"
    return f"{text[: last.node.end]},{text[last.node.end : end]}{member}{text[end:]}"


def replace(text: str, node: Node, value: Any) -> str:
    return (
        text[: node.start] + _written(text, value, _indent_at(text, node.start)) + text[node.end :]
    )


def remove(text: str, parent: Node, member: Member) -> str:
    start, end = len(text[: member.start].rstrip()), member.node.end
    after = text[end:]
    if member.comma is not None:
        after = text[end : member.comma] + text[member.comma + 1 :]
    # What follows must not be drawn into a comment on the line before.
    above = _TOKEN.finditer(text, parent.start, start)
    in_comment = any(token[0].startswith("//") and token.end() == start for token in above)
    if in_comment and not re.match(r"[ \t]*\r?\n", after):
        start = member.start
    before = text[:start]
    if member.comma is None and len(parent.members) > 1 and (comma := parent.members[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    return before + after
