"""Finding and reading a note's frontmatter: YAML, TOML, JSON or Logseq's `key:: value`."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mdmem.config.settings import Settings
from mdmem.notes.yaml_values import MAX_DEPTH, TOO_DEEP, UnreadableYaml, plain_value

BOM = "\ufeff"
Kind = Literal["none", "yaml", "toml", "json", "logseq"]

_MOST_BITS = 2048
_OPENING = re.compile(r"\ufeff?(?:[ \t]*\r?\n)*(-{3,}|\+{3,}|\{)[ \t]*\r?\n")
_CLOSING = {
    "-": re.compile(r"^(?:-{3,}|\.{3})[ \t]*(?:\r?\n|\Z)", re.M),
    "+": re.compile(r"^\+{3,}[ \t]*(?:\r?\n|\Z)", re.M),
    "{": re.compile(r"^\}[ \t]*(?:\r?\n|\Z)", re.M),
}
_KINDS: dict[str, Kind] = {"-": "yaml", "+": "toml", "{": "json"}
_PROPERTIES = re.compile(r"\ufeff?((?:[\w.?-]+::(?:[ \t].*)?(?:\r?\n|\Z))+)")
_YAML_KEY = re.compile(
    r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'"""
    r"""|(?:[^\s#"'\[{-]|-\S)[^\n]{0,300}?)[ \t]{0,40}:(?=\s|\Z)"""
)
_FLAT_KEY = {
    "logseq": re.compile(r"([\w.?-]+)::"),
    "toml": re.compile(r"([\w-]+)[ \t]*="),
    "json": re.compile(r'[ \t]*"([^"\n]+)"[ \t]*:'),
}
_LOOKS_LIKE_KEYS = re.compile(r"^[\w-]+[ \t]*(?::\s|=)", re.M)
# A comment as people write one has a space after its `#`, or two before it.
_CUT_VALUE = re.compile(r"""[ \t]++(?:[^\s"'\[{|>#][^\n]*?(?<=\S) )??(#[^\s#]+)""")


class HeaderProblem(NamedTuple):
    line: int
    reason: str


class HeaderEntry(NamedTuple):
    """A top-level key with all its lines, or one comment or blank line (no key)."""

    key: str | None
    text: str


@dataclass(frozen=True)
class Header:
    """A note's frontmatter. `opening + text + closing` are exactly the note's first characters."""

    kind: Kind
    opening: str
    text: str = ""
    closing: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    problem: HeaderProblem | None = None

    @property
    def source(self) -> str:
        return self.opening + self.text + self.closing

    @property
    def first_line(self) -> int:
        return self.opening.count("\n") + 1

    def entries(self) -> list[HeaderEntry]:
        return split_entries(self.text, self.kind)

    def line_of(self, key: str) -> int:
        line = self.first_line
        for entry in self.entries():
            if entry.key == key:
                return line
            line += entry.text.count("\n")
        return self.first_line

    def cut_by_comment(self, keys: Container[str]) -> HeaderProblem | None:
        """Find a `#word` that looks like part of a value, but starts a YAML comment.

        Only the lowercase `keys` are looked at.
        """
        if self.kind != "yaml" or "#" not in self.text:
            return None
        for key, source in self.entries():
            if key is None or key.lower() not in keys:
                continue
            value, *below = source.partition(":")[2].rstrip().split("\n")
            is_block = below and not value.partition("#")[0].strip()
            items = [line.lstrip()[1:] if line.lstrip()[:1] == "-" else "" for line in below]
            for offset, typed in enumerate(["", *items] if is_block else [value]):
                cut = _CUT_VALUE.match(typed)
                if cut and " #" not in typed[: cut.start(1)]:
                    reason = (
                        f"{key} is cut off at {cut[1]}, which starts a comment; "
                        "put the value in quotes"
                    )
                    return HeaderProblem(self.line_of(key) + offset, reason)
        return None


def split_lines(text: str) -> list[str]:
    """Split into lines with their endings. Only a line feed ends one, as in git."""
    *lines, last = text.split("\n")
    ended = [line + "\n" for line in lines]
    return [*ended, last] if last else ended


def split_entries(text: str, kind: Kind = "yaml") -> list[HeaderEntry]:
    pattern = _FLAT_KEY.get(kind, _YAML_KEY)
    groups: list[tuple[str | None, list[str]]] = []
    loose: list[str] = []
    for line in split_lines(text):
        if not line.strip() or line.startswith("#"):
            loose.append(line)
        elif (match := pattern.match(line)) or not groups:
            groups += [(None, [each]) for each in loose]
            groups.append((match[1].strip("\"'") if match else None, [line]))
            loose = []
        else:
            groups[-1][1].extend([*loose, line])
            loose = []
    groups += [(None, [each]) for each in loose]
    return [HeaderEntry(key, "".join(lines)) for key, lines in groups]


def read_header(text: str, limit: int = Settings.limits_frontmatter) -> Header:
    """Read the frontmatter of `text`. What cannot be read is reported, and the rest is used."""
    bom = BOM if text.startswith(BOM) else ""
    if properties := _PROPERTIES.match(text):
        pairs = (line.split("::", 1) for line in split_lines(properties[1]))
        found = {key: plain_value(value.strip()) for key, value in pairs}
        return Header("logseq", bom, properties[1], "", found)
    opening = _OPENING.match(text)
    closing = opening and _CLOSING[opening[1][0]].search(text, opening.end())
    if not opening or not closing:
        return Header("none", bom)
    kind = _KINDS[opening[1][0]]
    inside = text[opening.end() : closing.start()]
    values: Any
    problem = None
    first_line = opening[0].count("\n") + 1
    if len(inside.encode()) > limit:
        reason = f"it is over the limit of {limit:,} bytes (limits.frontmatter)"
        # Unread, it must still hide the note if it asks to.
        is_private = re.search(r"(?im)^[^\w\n]{0,20}private[^\w\n]{0,20}[:=]", inside)
        values = {"private": True} if is_private else {}
        problem = HeaderProblem(first_line, reason)
    else:
        try:
            values = load_values(kind, inside)
        except (ValueError, RecursionError) as error:
            values = _salvage(kind, inside)
            problem = _odd_space(inside, first_line) or _locate(error, first_line)
    if problem and (kind == "json" or not _LOOKS_LIKE_KEYS.search(inside)):
        values = None
    if not isinstance(values, dict):
        # Two rules around a paragraph, a list or a heading are part of the text.
        return Header("none", bom)
    return Header(kind, opening[0], inside, closing[0], values, problem)


def load_values(kind: Kind, text: str) -> Any:
    if not text.strip():
        return {}
    try:
        if kind == "toml":
            import tomllib

            return _plain(tomllib.loads(text, parse_float=plain_value))
        if kind == "json":
            options = {"parse_float": plain_value, "parse_constant": str}
            from frontmatter.default_handlers import JSONHandler

            return _plain(JSONHandler().load("{" + text + "}", **options))
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    from mdmem.notes.yaml_text import load_yaml

    # Aliases can nest values deeper than they are written.
    return _plain(load_yaml(text)) if "*" in text else load_yaml(text)


def _plain(value: Any, depth: int = 0) -> Any:
    """Return `value` with its dates as text.

    Raise `ValueError` for what could not be stored or written back.
    """
    if isinstance(value, dict | list) and depth >= MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {_plain(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise ValueError("a number is too large")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair.
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else value


def _odd_space(text: str, first_line: int) -> HeaderProblem | None:
    """Find a no-break or wide space after a key. It looks right, and YAML blames another line."""
    if match := re.search(r"(?m)^([\w-]+):[\u00a0\u202f\u3000]", text):
        reason = f"the space after {match[1]}: is not a plain space; type it again"
        return HeaderProblem(first_line + text.count("\n", 0, match.start()), reason)
    return None


def _locate(error: Exception, first_line: int) -> HeaderProblem:
    if isinstance(error, UnreadableYaml):
        reason = str(error).replace(
            "mapping values are not allowed in this context",
            "a value with a colon needs quotes around it",
        )
        reason = reason.replace("exceeded maximum nesting depth", TOO_DEEP)
        return HeaderProblem(first_line + error.line, reason)
    match = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
    if match:
        return HeaderProblem(first_line + int(match[2]) - 1, match[1])
    return HeaderProblem(first_line, str(error))


def _salvage(kind: Kind, text: str) -> dict[str, Any]:
    """Read each key by itself. A broken one-line value is taken as the text that was typed."""
    values: dict[str, Any] = {}
    for key, source in split_entries(text, kind):
        if key is None:
            continue
        try:
            loaded = load_values(kind, source)
            if isinstance(loaded, dict):
                values |= loaded
        except (ValueError, RecursionError):
            first = source.partition("\n")[0]
            typed = first.partition("=" if kind == "toml" else ":")[2].strip()
            values[key] = plain_value(typed) if typed else source.partition("\n")[2].strip()
    return values
