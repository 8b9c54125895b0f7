"""Results as compact markdown that names each note by its path."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

PAGE_CHARACTERS = 16_000
MOST_LINKS = 15
_NOT_REPEATED = ("title", "type", "tags", "created", "hashes")


def with_warnings(lines: Iterable[str], result: dict[str, Any]) -> str:
    return "\n".join([*lines, *(f"Note: {warning}" for warning in result.get("warnings", ()))])


def _facts(note: dict[str, Any]) -> str:
    tags = " ".join(f"#{tag}" for tag in note["tags"][:8])
    return ", ".join(filter(None, (note["type"], (note["created"] or "")[:10], tags)))


def index_line(note: dict[str, Any]) -> str:
    where = ""
    if "lines" in note:
        inner = " > ".join(text for text in note["headings"] if text != note["title"])
        where = "; lines {}:{}".format(*note["lines"]) + (f" under {inner}" if inner else "")
        where += f", ~{note['lines_tokens']}"
    facts = f"{_facts(note)}, ~{note['tokens']} tokens{where}"
    return " ".join((f"- `{note['path']}` {note['title']} ({facts})", *_cautions(note)))


def _cautions(note: dict[str, Any]) -> Iterator[str]:
    if note.get("superseded_by"):
        yield f"Superseded by {', '.join(f'`{path}`' for path in note['superseded_by'])}."
    elif note.get("inactive"):
        yield f"{note['inactive'].capitalize()}."
    if note.get("stale"):
        yield f"May be out of date: {'; '.join(note['stale'][:3])}."


def handoff(each: dict[str, Any]) -> str:
    facts = (each["created"][:10], each["branch"] and f"branch {each['branch']}", each["agent"])
    return f"- `{each['path']}` {each['title']} ({', '.join(filter(None, facts))})"


def moment(each: dict[str, Any]) -> str:
    facts = ", ".join(
        filter(
            None, (each["type"], each["agent"], each["session"] and f"session {each['session']}")
        )
    )
    focus = " <- this note" if each["focus"] else ""
    return f"- {each['time'][:16]}Z `{each['path']}` {each['title']} ({facts}){focus}"


def hits(result: dict[str, Any], *, snippets: bool) -> str:
    lines = [] if result["hits"] else ["No notes match."]
    if result["hits"] and result["weak"]:
        lines.append("No strong match: the notes probably hold no answer. The closest are:")
    lines += [
        f"No note has {a}, so {b} was also searched." for a, b in result["corrections"].items()
    ]
    room = PAGE_CHARACTERS
    for hit in result["hits"]:
        lines.append(index_line(hit))
        # An expansion that does not fit gives way to the snippet; its lines say what to read.
        text = hit["text"] if hit["text"] and len(hit["text"]) <= room else hit["snippet"]
        room -= len(text)
        lines += [f"  {line}" for line in text.splitlines() if snippets]
    lines += [
        f"Linked from `{each['source']}`: `{each['path']}` {each['title']}"
        f" (~{each['tokens']} tokens)"
        for each in result["linked"]
    ]
    return with_warnings(lines, result)


def links(result: dict[str, Any]) -> str:
    lines = []
    for label, key in (("Links", "links"), ("Backlinks", "backlinks")):
        paths = list(dict.fromkeys(f"`{end['path']}`" for end in result[key] if end["title"]))
        more = f" and {len(paths) - MOST_LINKS} more" if len(paths) > MOST_LINKS else ""
        lines += [f"{label}: {', '.join(paths[:MOST_LINKS])}{more}"] if paths else []
    return "\n".join(lines)


def note(read: dict[str, Any], room: int) -> str:
    """A note, cut at a line's end if it needs more than `room` characters."""
    meta = {key: value for key, value in read["meta"].items() if key not in _NOT_REPEATED}
    lines = [f"## `{read['path']}` {read['title']}", f"{_facts(read)}, hash {read['hash'][:12]}"]
    lines += _cautions(read)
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


def status(state: dict[str, Any], projects: list[dict[str, Any]]) -> str:
    sync = state["sync"]
    lines = [f"Vault: {state['root']}. Notes: {state['notes']}.", f"Sync: {sync['summary']}"]
    lines += [f"Project: {p['name']}, in `{p['folders'][0]}`." for p in projects if p["current"]]
    if others := [each["name"] for each in projects if not each["current"]]:
        lines.append(f"Projects that can be named: {', '.join(others)}.")
    if sync["error"]:
        lines.append(f"The user's next step: {sync['error']['hint']}.")
    if state["conflicts"]:
        lines.append(f"Conflicts that sync kept twice: {state['conflicts']} (`mdmem conflicts`).")
    if state["pending"]:
        lines.append(
            f"{state['pending']} passages are found by keyword only, until they are embedded."
        )
    if not state["daemon"]["running"]:
        lines.append("Nothing is watching the vault just now.")
    return "\n".join(lines)
