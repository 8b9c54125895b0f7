"""Merging frontmatter by key, while keeping its comments, order and spelling."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from mdmem.merge.lines import merge_lines, merge_text
from mdmem.merge.values import ValueMerge
from mdmem.notes.header import Header, Kind, load_values
from mdmem.notes.splice import comment_of, new_entry, property_text, same, with_comment, with_value

_KEY = "\0"
# Each # costs a reading of its key's lines, to tell a comment from text.
MOST_COMMENTS = 100


def merge_entries(base: Header, a: Header, b: Header, merge: ValueMerge) -> str:
    """Return the text of a YAML or Logseq header that holds the merged values."""
    outlines = [
        [f"{_KEY}{key}\n" if key is not None else text for key, text in header.entries()]
        for header in (base, a, b)
    ]
    # A key that outlives its removal on one side stays where the other side has it.
    kept = {f"{_KEY}{key}\n" for key in merge.values if key not in a.values or key not in b.values}
    outline = merge_lines(
        [line for line in outlines[0] if line not in kept], outlines[1], outlines[2]
    ).lines
    allowed = Counter(outlines[1]) | Counter(outlines[2])
    sources = [dict(header.entries()) for header in (base, a, b)]
    pending = dict(merge.values)
    lines = []
    for line in outline + [f"{_KEY}{key}\n" for key in merge.values]:
        if not line.startswith(_KEY):
            allowed[line] -= 1
            if allowed[line] >= 0:
                lines.append(line)
        elif (key := line[1:-1]) in pending:
            value = pending.pop(key)
            old, *new = (source.get(key, "") for source in sources)
            sides = zip(new, (a.values, b.values), strict=True)
            right = [text for text, values in sides if text and same(values.get(key), value)]
            best = max(right, key=lambda text: (text != old, len(text), text), default="")
            if "logseq" in (a.kind, b.kind):
                lines.append(best or f"{key}:: {property_text(value)}\n")
            elif best and (old in new or new[0] == new[1]):
                lines.append(best)
            else:
                lines.append(_changed_by_both(key, value, old, new, best))
    return "".join(lines)


def _changed_by_both(key: str, value: Any, old: str, new: list[str], best: str) -> str:
    """Return a key's lines with the merged value and the comments of both sides.

    `best` is the lines of a side that has that value, if one does.
    """
    woven = merge_text(old, new[0], new[1])
    text = "".join(woven.lines)
    if _holds("yaml", text, {key: value}) and not (best and woven.clashed):
        return text
    start = max(new, key=lambda text: (len(text), text))
    text = best or (with_value(start, value) if start else new_entry(key, value))
    comment = _merged_comment(comment_of(old), *(comment_of(side or old) for side in new))
    if _holds("yaml", commented := with_comment(text, comment), {key: value}):
        text = commented
    # A comment whose own line did not survive goes above the key.
    added = {each for side in new for each in _comments(side)} - _comments(old)
    return "".join(f"{each}\n" for each in sorted(added) if each not in text) + text


def _merged_comment(old: str, a: str, b: str) -> str:
    """Return the comment that a side changed, or both if both did."""
    changed = sorted({a, b} - {old})
    return "".join(changed) if changed else old


def _comments(entry: str) -> set[str]:
    """Return the comments on any of a key's YAML lines. A # in a string is none."""
    found = set()
    if entry.count("#") <= MOST_COMMENTS:
        with suppress(ValueError):
            values = load_values("yaml", entry)
            for match in re.finditer(r"(?<=\s)#.*", entry):
                if _holds("yaml", entry[: match.start()] + entry[match.end() :], values):
                    found.add(match[0])
    return found


def _holds(kind: Kind, text: str, values: dict[str, Any]) -> bool:
    try:
        return same_values(load_values(kind, text), values)
    except ValueError:
        return False


def same_values(one: Any, other: Any) -> bool:
    """Tell whether two values are equal, ignoring the order of items in lists."""

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ordered(item) for key, item in sorted(value.items())}
        return sorted(map(ordered, value), key=repr) if isinstance(value, list) else value

    return same(ordered(one), ordered(other))


def _toml_item(table: Any, key: str) -> Any:
    if not isinstance(table, dict) or key not in table:
        return None
    return table.item(key) if hasattr(table, "item") else table[key]


def _toml_comment(item: Any) -> str:
    trivia = getattr(item, "trivia", None)
    return str(trivia.comment_ws + trivia.comment) if trivia and trivia.comment else ""


def merge_toml(base: str, a: str, b: str, values: dict[str, Any]) -> str | None:
    """Return TOML that holds `values`, with the comments of both sides, if it can be written."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    woven = merge_text(base, a, b).lines
    if _holds("toml", "".join(woven), values):
        return "".join(woven)

    def assign(table: Any, held: dict[str, Any], wanted: dict[str, Any]) -> None:
        for key in held.keys() - wanted.keys():
            del table[key]
        for key, value in wanted.items():
            if isinstance(value, dict) and isinstance(held.get(key), dict):
                assign(table[key], held[key], value)
            elif key not in held or not same(held[key], value):
                table[key] = value

    def comment(table: Any, sources: list[Any]) -> None:
        for key in table:
            item = _toml_item(table, key)
            found = [_toml_item(source, key) for source in sources]
            if isinstance(item, dict):
                comment(item, found)
            if hasattr(item, "trivia"):
                old = _toml_comment(found[0])
                new = (old if each is None else _toml_comment(each) for each in found[1:])
                item.trivia.comment_ws, item.trivia.comment = "", _merged_comment(old, *new)

    start = min(a, b)
    # tomlkit can fail, or write other values, where dotted keys and tables share a name.
    try:
        document = tomlkit.parse(start)
        assign(document, load_values("toml", start), values)
        comment(document, [tomlkit.parse(text) for text in (base, a, b)])
    except (TOMLKitError, LookupError):
        return None
    text = tomlkit.dumps(document)
    text = "".join(x for x in woven if x.startswith("#") and x not in text) + text
    return text if _holds("toml", text, values) else None
