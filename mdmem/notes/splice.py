"""Edits that change only the bytes they were asked to. Each returns the note's new text."""

import json
import re
from contextlib import suppress
from typing import Any

from mdmem.errors import MdmemError, invalid
from mdmem.notes.dates import now_like, read_date
from mdmem.notes.document import TAG_KEYS, UPDATED_KEYS, Document, read_tags
from mdmem.notes.header import Header, HeaderEntry, read_header, split_lines
from mdmem.notes.yaml_text import dump_inline, load_yaml
from mdmem.notes.yaml_values import UnreadableYaml, as_text, plain_value

_ITEM = re.compile(r"([ \t]*- +)\S.*\n")


def same(a: object, b: object) -> bool:
    """Compare two values as JSON, which tells `true` from `1`."""
    return json.dumps(a, sort_keys=True) == json.dumps(b, sort_keys=True)


def typed_value(key: str, text: str) -> Any:
    """Read `KEY=text` from a command line as a list in brackets, a number, a flag, or text."""
    if text.startswith("[") and not text.startswith("[[") and key.lower() != "title":
        with suppress(UnreadableYaml):
            return load_yaml(text)
    if key.lower() in TAG_KEYS:
        return list(read_tags(text))
    value = plain_value(text)
    return text if value is None or key.lower() in ("title", "id") else value


def set_key(note: Document, key: str, value: Any) -> str:
    """Set one key of the header, or remove it for None. The result is read back to be sure."""
    header = note.header
    if key not in header.values:
        key = note.key(key.lower()) or key
    wanted = {name: held for name, held in header.values.items() if name != key}
    if value is not None:
        wanted[key] = value
    if header.problem:
        raise _unsafe(note, f"line {header.problem.line}: {header.problem.reason}")
    if same(wanted, header.values):
        return note.text
    if header.kind == "none":
        gap = "" if note.body.startswith(("\n", "\r\n")) or not note.body else "\n"
        fresh = f"---\n{new_entry(key, value)}---\n{gap}".replace("\n", note.newline)
        text = header.opening + fresh + note.body
    elif header.kind == "json":
        raise _unsafe(note, "it is JSON")
    else:
        text = header.opening + with_key(header, key, value, note.newline) + header.closing
        text += note.body
    if header.kind == "logseq" and value is not None:
        wanted[key] = property_text(value)
        read = {k: as_text(v) for k, v in read_header(text).values.items()}
        safe = read == {k: as_text(v) for k, v in wanted.items()}
    else:
        after = read_header(text)
        safe = not after.problem and same(after.values, wanted)
    if not safe:
        raise _unsafe(note, f"changing {key} would change other keys too")
    return text


def _unsafe(note: Document, reason: str) -> MdmemError:
    return MdmemError(
        "unsafe_edit",
        f"the frontmatter of {note.path} cannot be edited safely ({reason})",
        "change it in an editor",
    )


def with_key(header: Header, key: str, value: Any, newline: str) -> str:
    """Return the text between the header's fences, with `key` changed."""
    if header.kind == "toml":
        return _with_toml_key(header.text, key, value, newline)
    entries = header.entries()
    if all(entry.key != key for entry in entries):
        if entries and not header.text.endswith("\n"):
            entries[-1] = HeaderEntry(entries[-1].key, entries[-1].text + newline)
        entries.append(HeaderEntry(key, ""))

    def changed(source: str) -> str:
        if value is None:
            return ""
        ending = newline
        if source:
            ending = "\r\n" if source.endswith("\r\n") else "\n"
        if header.kind == "logseq":
            return f"{key}:: {property_text(value)}{ending}"
        entry = with_value(source.replace("\r\n", "\n"), value) if source else new_entry(key, value)
        return entry.replace("\n", ending)

    return "".join(changed(source) if name == key else source for name, source in entries)


def property_text(value: Any) -> str:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _with_toml_key(text: str, key: str, value: Any, newline: str) -> str:
    import tomlkit

    table = tomlkit.parse(text)
    if value is None:
        table.pop(key, None)
    else:
        was_date = hasattr(table.get(key), "isoformat") and read_date(value)
        table[key] = tomlkit.value(value) if was_date else value
    return re.sub(r"\r?\n", newline, tomlkit.dumps(table))


def new_entry(key: str, value: Any) -> str:
    plain = re.fullmatch(r"\w(?:[\w .-]*\w)?", key)
    return f"{key if plain else json.dumps(key, ensure_ascii=False)}: {dump_inline(value)}\n"


def _value_of(entry: str) -> Any:
    """Return the value in one key's lines, in a list so that failure differs from null."""
    try:
        loaded = load_yaml(entry)
    except UnreadableYaml:
        return []
    return list(loaded.values()) if isinstance(loaded, dict) else []


def comment_of(entry: str) -> str:
    """Return the comment on the first of a key's YAML lines, with the space before it."""
    first, *rest = split_lines(entry) or [""]
    for hashmark in re.finditer(r"[ \t]+#", first):
        value = _value_of(entry)
        if value and same(_value_of(first[: hashmark.start()] + "\n" + "".join(rest)), value):
            return first[hashmark.start() : -1]
    return ""


def with_comment(entry: str, comment: str) -> str:
    """Give one key's YAML lines a new comment on their first line, or none."""
    first, _, rest = entry.partition("\n")
    return f"{first.removesuffix(comment_of(entry))}{comment}\n{rest}"


def with_value(entry: str, value: Any) -> str:
    """Give one key's YAML lines a new value, keeping its spelling, comment and style of list."""
    first, *rest = split_lines(entry)
    match = re.match(r"""(?:"[^"]*"|'[^']*'|.*?)[ \t]*:(?=\s)""", first)
    assert match, "an entry starts with its key"
    label = match[0]
    old = _value_of(entry)
    if isinstance(value, list) and value and (block := _with_items(rest, old, value)):
        return first + block
    comment = comment_of(entry)
    typed = first[len(label) : len(first) - len(comment) - 1].rstrip()
    before = old[0] if old and isinstance(old[0], list) else []
    grows = isinstance(value, list) and before and same(value[: len(before)], before)
    if grows and not rest and re.search(r"[^,\s]\s*\]$", typed):
        inside = typed[:-1].rstrip()
        added = "".join(f", {dump_inline(item, in_list=True)}" for item in value[len(before) :])
        return f"{label}{inside}{added}{typed[len(inside) :]}{comment}\n"
    gap = typed[: len(typed) - len(typed.lstrip())] or " "
    return f"{label}{gap}{dump_inline(value)}{comment}\n"


def _with_items(lines: list[str], old: list[Any], wanted: list[Any]) -> str | None:
    """Rewrite a list of one item a line, keeping the lines that stay.

    Return None if it is no such list.
    """
    items = [line for line in lines if _ITEM.fullmatch(line)]
    others = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if not items or items != others or not old or not isinstance(old[0], list):
        return None
    if len(old[0]) != len(items):
        return None
    held = dict(zip(items, old[0], strict=True))
    spelling = {json.dumps(value): line for line, value in held.items()}
    dash = items[0][: items[0].index("-")] + "- "
    fresh = [spelling.get(json.dumps(v)) or f"{dash}{dump_inline(v)}\n" for v in wanted]
    result = []
    for line in lines:
        if line not in held:
            result.append(line)
        elif line in fresh:
            upto = fresh.index(line) + 1
            result += fresh[:upto]
            del fresh[:upto]
    return "".join(result + fresh)


def add_tags(note: Document, tags: tuple[str, ...]) -> str:
    key = note.key(*TAG_KEYS) or "tags"
    held = note.header.values.get(key)
    present = read_tags(held)
    new = list(read_tags([*present, *tags])[len(present) :])
    if not new:
        return note.text
    return set_key(note, key, (held if isinstance(held, list) else list(present)) + new)


def touch(note: Document) -> str:
    """Bring `updated` up to now, in the form it has, if the note has it and it is safe to."""
    key = note.key(*UPDATED_KEYS)
    old = note.header.values[key] if key else None
    if key is None or not read_date(old):
        return note.text
    try:
        return set_key(note, key, now_like(old))
    except MdmemError:
        return note.text


def _native(note: Document, text: str) -> str:
    """Give `text` the note's line endings."""
    return text.replace("\r\n", "\n").replace("\n", note.newline)


def _ended(note: Document, text: str) -> str:
    """End `text` as the note ends: with a newline or without."""
    bare = note.body and not note.text.endswith("\n")
    return _native(note, text.rstrip("\r\n") + ("" if bare else "\n"))


def append(note: Document, text: str) -> str:
    """Add `text` as a paragraph of its own, or as the next item of a list or row of a table."""
    text = text.strip("\r\n")
    if not text.strip():
        raise invalid("there is nothing to append", "give some text")
    so_far = note.text.replace("\r\n", "\n")
    last = so_far.rstrip("\n").rpartition("\n")[2] if note.body.strip() else ""
    item = re.compile(r"\s*(?:[-*+] |\d+[.)] |\|)")
    wanted = 1 if item.match(last) and item.match(text) else 2
    present = len(so_far) - len(so_far.rstrip("\n"))
    gap = max(wanted - present, 0) if so_far.strip("\ufeff") else 0
    return note.text + note.newline * gap + _ended(note, text)


def replace(note: Document, old: str, new: str) -> str:
    """Replace the one place in the body that reads `old`."""
    if not old:
        raise invalid("the text to replace is empty", "quote a passage of the note")
    pattern = r"\r?\n".join(map(re.escape, old.replace("\r\n", "\n").split("\n")))
    matches = list(re.finditer(pattern, note.body))
    if not matches:
        hint = "read the note again and quote its body exactly"
        raise MdmemError("not_found", f"the body of {note.path} does not hold that text", hint)
    if len(matches) > 1:
        message = f"{note.path} holds that text {len(matches)} times"
        raise MdmemError("ambiguous", message, "quote more of what surrounds it")
    start, end = matches[0].span()
    return note.header.source + note.body[:start] + _native(note, new) + note.body[end:]


def set_body(note: Document, text: str) -> str:
    source = note.header.source
    if note.header.kind == "none":
        return source + (_ended(note, text) if text else "")
    if not source.endswith("\n"):
        source += note.newline
    gap = note.body[: len(note.body) - len(note.body.lstrip("\r\n"))] if note.body else note.newline
    return source + (gap + _ended(note, text.lstrip("\r\n")) if text else "")
