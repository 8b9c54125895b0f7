"""Merging frontmatter by key, while keeping its comments, order and spelling."""

from collections import Counter
from typing import Any

from mdmem.notes.header import Header, Kind, load_values
from mdmem.notes.splice import new_entry, property_text, same, with_value
from mdmem.sync.line_merge import merge_lines, merge_text
from mdmem.sync.value_merge import ValueMerge

_KEY = "\0"


def merge_entries(base: Header, a: Header, b: Header, merge: ValueMerge) -> str:
    """The text of a YAML or Logseq header that holds the merged values."""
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
            lines.append(line if allowed[line] >= 0 else "")
        elif (key := line[1:-1]) in pending:
            value = pending.pop(key)
            old, *new = (source.get(key, "") for source in sources)
            sides = zip(new, (a.values, b.values), strict=True)
            right = [text for text, values in sides if text and same(values.get(key), value)]
            if right:
                lines.append(max(right, key=lambda text: (text != old, len(text), text)))
            elif "logseq" in (a.kind, b.kind):
                lines.append(f"{key}:: {property_text(value)}\n")
            else:
                lines.append(_rewritten(key, value, old, new))
    return "".join(lines)


def _rewritten(key: str, value: Any, old: str, new: list[str]) -> str:
    """Lines for a value that neither side has: theirs merged if that gives it, else fresh ones."""
    woven = "".join(merge_text(old, new[0], new[1]).lines)
    if _holds("yaml", woven, {key: value}):
        return woven
    start = max(new, key=lambda text: (len(text), text))
    return with_value(start, value) if start else new_entry(key, value)


def _holds(kind: Kind, text: str, values: dict[str, Any]) -> bool:
    try:
        return same_values(load_values(kind, text), values)
    except ValueError:
        return False


def same_values(one: Any, other: Any) -> bool:
    """Equal, but for the order of lists' items."""

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ordered(item) for key, item in sorted(value.items())}
        return sorted(map(ordered, value), key=repr) if isinstance(value, list) else value

    return same(ordered(one), ordered(other))


def merge_toml(base: str, a: str, b: str, values: dict[str, Any]) -> str:
    """TOML that holds `values`, with the comments of both sides."""
    import tomlkit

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

    document = tomlkit.parse(start := min(a, b))
    assign(document, load_values("toml", start), values)
    text = tomlkit.dumps(document)
    return "".join(x for x in woven if x.startswith("#") and x not in text) + text
