"""The files and lines that a tool call has read or changed, whichever client made it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from mdmem.anchors.symbols import Span

MOST_PLACES = 8
AROUND_AN_EDIT = 4
TO_THE_END = 10**9
LONGEST_COMMAND = 4000
FILE_KEYS = "file_path filePath notebook_path absolute_path path TargetFile AbsolutePath".split()
_FIRST_KEYS = "offset start_line startLine StartLine".split()
_LAST_KEYS = "end_line endLine EndLine".split()
_OLD_KEYS = "old_string oldString old_str TargetContent".split()
_NEW_KEYS = "new_string newString new_str ReplacementContent content CodeContent file_text".split()
_PARTS_KEYS = "edits replacements ReplacementChunks".split()
_READERS = frozenset("cat nl bat less more head tail sed type Get-Content".split())


class Place(NamedTuple):
    """A read has `lines`, unless it took the whole file. An edit has its `old` and `new` text."""

    file: str
    lines: Span | None = None
    old: str = ""
    new: str = ""


def in_whole_lines(place: Place, lines: Sequence[str]) -> Place:
    """Find an edit in the file that it left: give it its `lines`, and widen it to whole ones."""
    if place.lines and place.lines.first < 0:  # It counts from the end.
        return place._replace(lines=Span(len(lines) + place.lines.first + 1, len(lines)))
    if not place.old:
        return place
    text = "\n".join(lines).replace("\r", "")
    old, new = (each.replace("\r", "").strip("\n") for each in (place.old, place.new))
    before, found, after = text.partition(new) if new.strip() else ("", "", "")
    if not found or new in after:
        return place._replace(lines=Span(0, 0))  # Only what it took out is known.
    start, end = before.rpartition("\n")[2], after.partition("\n")[0]
    first = before.count("\n") + 1
    span = Span(first - AROUND_AN_EDIT, first + new.count("\n") + AROUND_AN_EDIT)
    return Place(place.file, span, start + old + end, start + new + end)


def _first(given: Mapping[str, Any], keys: list[str], kind: type) -> Any:
    return next((given[key] for key in keys if type(given.get(key)) is kind), None)


def places_in_arguments(given: Mapping[str, Any], file: str = "") -> Iterator[Place]:
    """Yield the places of a tool that reads or edits a file."""
    file = _first(given, FILE_KEYS, str) or file
    if parts := _first(given, _PARTS_KEYS, list):
        for part in (each for each in parts if isinstance(each, dict)):
            own = {key: value for key, value in part.items() if key not in _PARTS_KEYS}
            yield from places_in_arguments(own, file)
        return
    first = _first(given, _FIRST_KEYS, int)
    last = _first(given, _LAST_KEYS, int)
    if count := _first(given, ["limit"], int):
        last = (first or 1) + count - 1
    lines = Span(first or 1, last or TO_THE_END) if first or last else None
    if file:
        old, new = (_first(given, keys, str) or "" for keys in (_OLD_KEYS, _NEW_KEYS))
        yield Place(file, lines, old, new)


def places_in_patch(patch: str) -> Iterator[Place]:
    """Yield each hunk of a patch in the format of `apply_patch`."""
    parts = re.split(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    for file, text in zip(parts[1::2], parts[2::2], strict=True):
        hunks = [hunk for hunk in re.split(r"(?m)^@@.*", text) if hunk.strip()]
        for hunk in hunks or [""]:
            lines = hunk.split("\n")
            old, new = ([x[1:] for x in lines if x.startswith((sign, " "))] for sign in "-+")
            yield Place(file.strip(), None, "\n".join(old), "\n".join(new))


def places_in_command(command: str) -> Iterator[Place]:
    """Yield the words of a shell command that may be files which it prints or writes."""
    folder = ""
    for pipeline in _split(_words_of(command), (";", "&&", "||", "&", "(", ")", ");", ";(")):
        stages = [stage for stage in _split(pipeline, ("|",)) if stage]
        if not stages:
            continue
        program, *arguments = stages[0]
        if program == "cd" and arguments:
            folder = posixpath.join(folder, arguments[0])
        names = [after for word, after in pairwise(pipeline) if word in (">", ">>", "tee")]
        spans: list[Span] = []
        if program in _READERS:
            spans = next(filter(None, map(_lines_printed, stages)), [])
            names += [word for word in arguments if not word.startswith(("-", "<", ">"))]
        for name in dict.fromkeys(names):
            file = posixpath.join(folder, name)
            yield from [Place(file, span) for span in spans] or [Place(file)]


def _words_of(command: str) -> list[str]:
    """Split a command into words and operators, without comments and here-documents."""
    script = command[:LONGEST_COMMAND]
    if inner := re.fullmatch(r"""(?s)\s*(?:\S*/)?(?:ba|z)?sh -l?c (["'])(.*)\1\s*""", script):
        script = inner[2]
    script = re.sub(r"""(?ms)<<-? ?["']?(\w+)["']?([^\n]*).*?(?:^\s*\1$|\Z)""", r"\2", script)
    lines = (line for line in script.replace("\\\n", " ").split("\n") if line.lstrip()[:1] != "#")
    lexer = shlex.shlex(" ; ".join(lines), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError:
        return []


def _split(words: list[str], separators: tuple[str, ...]) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for word in words:
        if word in separators:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups


def _lines_printed(stage: list[str]) -> list[Span]:
    text = " ".join(stage)
    if text.startswith("sed -n"):
        ranges = re.findall(r"(?<![^ ;])(\d{1,9})(?:,(\d{1,9}))?p", text)
        return [Span(int(first), int(last or first)) for first, last in ranges]
    if head := re.match(r"head -(?:n ?)?(\d{1,9})", text):
        return [Span(1, int(head[1]))]
    if tail := re.match(r"tail -(?:n ?)?(\+?)(\d{1,9})", text):
        return [Span(int(tail[2]) if tail[1] else -int(tail[2]), TO_THE_END)]
    return []
