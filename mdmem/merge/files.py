"""Merging two versions of one file. Either order of the two gives the same bytes."""

import json
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from mdmem.config.settings import VAULT_CONFIG
from mdmem.merge.headers import merge_entries, merge_toml, same_values
from mdmem.merge.kinds import SAME_KEY, SAME_LINE
from mdmem.merge.lines import merge_text
from mdmem.merge.values import LOSERS_KEY, ValueMerge
from mdmem.notes.document import parse_note
from mdmem.notes.header import BOM, load_values, read_header
from mdmem.notes.names import is_note

T = TypeVar("T")
NEITHER = 2
# Files whose lines stand alone, so that what two machines appended can simply both be kept.
_LISTS_OF_LINES = (".txt", ".csv", ".tsv", ".log", ".jsonl", ".org", ".gitignore", ".gitattributes")


class Merged(NamedTuple):
    """The merged bytes of a file, and the conflict that the merge met, if any."""

    data: bytes
    clash: str | None = None
    """The kind of conflict to list, if something was kept twice."""


class _Text(NamedTuple):
    """A file's text with `\\n` after every line, and how the file differs from that."""

    text: str
    bom: bool
    crlf: bool
    ended: bool


def merge_file(
    path: str, base: bytes | None, a: bytes, b: bytes, prefer: int | None = None
) -> Merged | None:
    """Merge two versions of a file, or return None when they must stay two files.

    With `prefer`, clashes go to side 0 or 1, or with `NEITHER` back to the base.
    """
    if a == b or base in (a, b):
        return Merged(b if base == a else a)
    try:
        texts = [data.decode() for data in (base or b"", a, b)]
    except UnicodeDecodeError:
        return None
    if any("\0" in text for text in texts):
        return None
    # With mixed endings on a side that changed none of them, each line keeps its own.
    as_is = not any(map(_mostly_crlf, texts))
    old, one, other = (_tidy(text, as_is=as_is) for text in texts)
    if is_note(path):
        merger = _note
    elif path == VAULT_CONFIG:
        merger = _settings
    else:
        merger = _plain
    if one.text == other.text or (base is not None and old.text in (one.text, other.text)):
        result: tuple[str, str | None] | None = (_pick(old.text, one.text, other.text), None)
    else:
        result = merger(path, None if base is None else old.text, one.text, other.text, prefer)
    if result is None:
        return None
    text, clash = result
    if not _pick(old.ended, one.ended, other.ended):
        text = text.removesuffix("\n")
    if _pick(old.crlf, one.crlf, other.crlf):
        text = text.replace("\n", "\r\n")
    if _pick(old.bom, one.bom, other.bom):
        text = BOM + text
    return Merged(text.encode(), clash)


def _mostly_crlf(text: str) -> bool:
    return text.count("\r\n") * 2 > text.count("\n")


def _tidy(text: str, *, as_is: bool) -> _Text:
    bare = text.removeprefix(BOM)
    ended = not bare or bare.endswith("\n")
    lines = (bare if as_is else bare.replace("\r\n", "\n")) + ("" if ended else "\n")
    return _Text(lines, text.startswith(BOM), _mostly_crlf(text), ended)


def _pick(base: T, a: T, b: T) -> T:
    """Return the side that changed. If both did, choose one regardless of their order."""
    if a == base:
        return b
    if b == base:
        return a
    return min(a, b, key=repr)


def _note(
    path: str, base: str | None, a: str, b: str, prefer: int | None
) -> tuple[str, str | None] | None:
    """Merge a note's header by key and its body by line. Return the text and the conflict."""
    notes = [parse_note(path, text.encode()) for text in (base or "", a, b)]
    old, one, other = notes
    kinds = {one.header.kind, other.header.kind} - {"none"}
    unrelated = base is None and one.id and other.id and one.id != other.id
    if one.header.problem or other.header.problem or len(kinds) > 1 or unrelated:
        return None
    values = ValueMerge(old.header.values, one.header.values, other.header.values, prefer)
    sources = [note.header.source for note in notes]
    # An approval is of the text that its giver saw, and not of what was proposed meanwhile.
    unseen = [side for side in (one, other) if (side.title, side.body) != (old.title, old.body)]
    renewed = old.flag("proposed") and any(side.flag("proposed") for side in unseen)
    if renewed:
        values.values[old.key("proposed") or "proposed"] = old.get("proposed")
    if len(set(sources)) < 3 and not renewed:
        header = _pick(*sources)
    elif kinds == {"json"}:
        return None
    else:
        if kinds == {"toml"}:
            is_usable = old.header.kind == "toml" and not old.header.problem
            before = old.header.text if is_usable else ""
            inside = merge_toml(before, one.header.text, other.header.text, values.values)
        else:
            inside = merge_entries(old.header, one.header, other.header, values)
        if inside is None:
            return None
        fences = [(note.header.opening, note.header.closing) for note in notes]
        fenced = [pair for pair in fences[1:] if pair[1]] or fences[1:]
        opening, closing = _pick(fences[0], fenced[0], fenced[-1])
        header = opening + inside + closing if values.values else ""
    body = merge_text(None if base is None else old.body, one.body, other.body, prefer)
    text = header + "".join(body.lines)
    # Anchors and other rare YAML can change meaning when lines move. Then both files are kept.
    read = read_header(text)
    if read.problem or (kinds != {"logseq"} and not same_values(read.values, values.values)):
        return None
    if body.clashed:
        return text, SAME_LINE
    return text, SAME_KEY if values.clashed else None


def _settings(
    path: str, base: str | None, a: str, b: str, prefer: int | None
) -> tuple[str, str | None] | None:
    """Merge the vault's settings by key. A value that loses is kept as a comment."""
    try:
        old, one, other = (load_values("toml", text) for text in (base or "", a, b))
    except ValueError:
        return None
    merge = ValueMerge(old, one, other, prefer)
    merge.values.pop(LOSERS_KEY, None)
    if isinstance(merge.losers.get("format"), int) and isinstance(merge.values["format"], int):
        merge.values["format"] = max(merge.losers.pop("format"), merge.values["format"])
    lost = "".join(f"# Lost a merge: {key} = {json.dumps(v)}\n" for key, v in merge.losers.items())
    text = merge_toml(base or "", a, b, merge.values)
    return None if text is None else (text + lost, SAME_KEY if merge.clashed else None)


def _plain(
    path: str, base: str | None, a: str, b: str, prefer: int | None
) -> tuple[str, str | None] | None:
    """Merge any other text file by line, or return None if that could spoil it."""
    merged = merge_text(base, a, b)
    text = "".join(merged.lines)
    name = PurePosixPath(path).name.lower()
    if name.startswith(".git") and name.endswith(_LISTS_OF_LINES):
        return text, SAME_LINE if merged.clashed else None
    if merged.clashed or (merged.doubled and not name.endswith(_LISTS_OF_LINES)):
        return None
    for reads in _CHECKS:
        if reads(a) and reads(b) and not reads(text):
            return None
    return text, None


def _unique_keys(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")


def _check(load: Callable[[str], object]) -> Callable[[str], bool]:
    """Return a function that tells whether `load` can read a text."""

    def reads(text: str) -> bool:
        try:
            load(text)
        except (ValueError, RecursionError):
            return False
        return True

    return reads


# Whatever format both sides were valid in, the merge must be valid in too.
_CHECKS = (
    _check(lambda text: json.loads(text, object_pairs_hook=_unique_keys)),
    _check(lambda text: load_values("toml", text)),
    _check(lambda text: load_values("yaml", text)),
)


def merge_bodies(base: str | None, a: str, b: str) -> tuple[str, bool]:
    """Merge two texts below a note's header, and say whether a line was kept twice."""

    def lines(text: str) -> str:
        return text.replace("\r\n", "\n").strip("\n") + "\n"

    merged = merge_text(None if base is None else lines(base), lines(a), lines(b))
    return "".join(merged.lines), merged.clashed
