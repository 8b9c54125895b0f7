"""Results as compact markdown that names each note by its path."""

import json
from collections.abc import Iterable
from typing import Any

PAGE_CHARACTERS = 16_000
_IN_THE_HEADING = ("title", "type", "tags", "created")


def with_warnings(lines: Iterable[str], result: dict[str, Any]) -> str:
    return "\n".join([*lines, *(f"Note: {warning}" for warning in result.get("warnings", ()))])


def _facts(note: dict[str, Any]) -> str:
    tags = " ".join(f"#{tag}" for tag in note["tags"][:8])
    return ", ".join(filter(None, (note["type"], (note["created"] or "")[:10], tags)))


def index_line(note: dict[str, Any]) -> str:
    where = f", line {note['line']}" if "line" in note else ""
    return f"- `{note['path']}` {note['title']} ({_facts(note)}, ~{note['tokens']} tokens{where})"


def hits(result: dict[str, Any], *, snippets: bool) -> str:
    lines = [
        index_line(hit) + (f"\n  {hit['snippet']}" if snippets and hit["snippet"] else "")
        for hit in result["hits"]
    ]
    return with_warnings(lines or ["No notes match."], result)


def note(read: dict[str, Any], room: int) -> str:
    """A note, cut at a line's end if it needs more than `room` characters."""
    meta = {key: value for key, value in read["meta"].items() if key not in _IN_THE_HEADING}
    lines = [f"## `{read['path']}` {read['title']}", f"{_facts(read)}, hash {read['hash'][:12]}"]
    if meta:
        lines.append(json.dumps(meta, ensure_ascii=False)[: room // 4])
    body = read["body"].rstrip("\n")
    if len(body) > room:
        end = body.rfind("\n", 0, room)
        shown = body[: end if end > 0 else room]
        following, last = (read["line"] + text.count("\n") for text in (shown, body))
        cut = "" if end > 0 else f"Line {following} is too long to show whole. "
        more = f'Continue with lines="{following + 1}:{last}".' if following < last else ""
        body = f"{shown}\n\n[{cut}{more}]"
    return "\n".join([*lines, "", body])


def revisions(ref: str, result: dict[str, Any]) -> str:
    lines = [f"## History of {ref}"]
    for each in result["history"]:
        change = each["changes"][0]
        who = " on ".join(filter(None, (each["agent"] or each["author"], each["device"])))
        lines.append(
            f"- {each['rev'][:10]} {each['time']} {change['change']} `{change['path']}` by {who}"
        )
    return "\n".join(lines)


def status(state: dict[str, Any]) -> str:
    sync = state["sync"]
    lines = [f"Vault: {state['root']}, {state['notes']} notes.", f"Sync: {sync['summary']}"]
    if sync["error"]:
        lines.append(f"The user's next step: {sync['error']['hint']}.")
    if state["conflicts"]:
        lines.append(
            f"{state['conflicts']} notes hold two versions of something (`mdmem conflicts`)."
        )
    if state["pending"]:
        lines.append(
            f"{state['pending']} passages are found by keyword only, until they are embedded."
        )
    if not state["daemon"]["running"]:
        lines.append("Nothing is watching the vault just now.")
    return "\n".join(lines)
