"""What a session is told unasked: the briefing at its start, and recall on each prompt."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.home import read_json, short_hash, write_json
from mdmem.base.redaction import REDACTED
from mdmem.capture.events import RECALL_HEADING, without_injected
from mdmem.index.store import Store
from mdmem.memory.briefing import briefing
from mdmem.memory.context import Context
from mdmem.memory.page import excerpt, quoted
from mdmem.memory.reading import search_unasked
from mdmem.memory.statistics import note_briefing
from mdmem.memory.upkeep import sync_now
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document
from mdmem.search.hits import Hit
from mdmem.search.search import Request

SYNC_SECONDS = 1.0
KEPT_SECONDS = 14 * 86400
QUERY_BYTES, HIT_BYTES, LINE_BYTES = 1500, 700, 400
# "Yes, go on" asks for nothing, whatever note has those words.
LEAST_PROMPT_BYTES = 16
CANDIDATES = 8
_PAST_SESSIONS = ("session", "conversation")


@dataclass(frozen=True)
class Injected:
    """Everything that one session was told, in order."""

    text: str
    agent: str | None = None
    session: str | None = None
    time: str | None = None


def _folder(context: Context) -> Path:
    return context.place.state / "injected"


def _file(context: Context) -> Path:
    return _folder(context) / short_hash(ascii((context.agent, context.caller.session)).encode())


def _remember(context: Context, texts: list[str], seen: list[str], by: float | None) -> None:
    """After the time `by`, the hook has left without its answer."""
    if by and time.time() > by:
        return
    told = {"agent": context.agent, "session": context.caller.session, "time": timestamp()}
    told |= {"where": _where(context)}
    write_json(_file(context), {**told, "texts": texts, "seen": seen}, durable=False)


def _where(context: Context) -> str | None:
    root = context.scope.work.root
    return short_hash(os.fsencode(root)) if root else None


def start_session(context: Context, *, fresh: bool, by: float | None) -> Injected:
    """`fresh` is false when the session's earlier text is still in the agent's context."""
    if context.place.enrolment.get("remote"):
        sync_now(context, SYNC_SECONDS)
    made, told = briefing(context, None, None), {} if fresh else read_json(_file(context))
    text = made.text if made.notes and made.text not in told.get("texts", ()) else ""
    _remember(context, [*told.get("texts", ()), text], [*told.get("seen", ()), *made.quoted], by)
    if text:
        note_briefing(context.place, made.tokens, made.source_tokens)
    for file in _folder(context).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
    return Injected(text)


def recall(context: Context, prompt: str, by: float | None) -> Injected:
    query = context.redact(without_injected(prompt), QUERY_BYTES).replace(REDACTED, "")
    if len(query.encode()) < LEAST_PROMPT_BYTES or not context.settings.recall_hits:
        return Injected("")
    told = read_json(_file(context))

    def known(store: Store) -> set[int]:
        """Its own notes, what it was told, and what only a briefing presents."""
        catalog = store.catalog
        seen = {key for path in told.get("seen", ()) if (key := catalog.key_of(path))}
        own = catalog.having("=session", context.caller.session or "")
        return seen | own | catalog.having("type", "directive") | catalog.having("type", "handoff")

    request = Request(query.replace('"', " "), limit=CANDIDATES, rerank=False, only_strong=True)
    found = search_unasked(context, request, besides=known)
    later_sessions = [hit for hit in found if hit.type.lower() in _PAST_SESSIONS][1:]
    hits = [hit for hit in found if hit not in later_sessions][: context.settings.recall_hits]
    if not hits:
        return Injected("")
    text = "\n".join([RECALL_HEADING, *(_shown(hit, context.load(hit.path)) for hit in hits)])
    seen = [*told.get("seen", ()), *(hit.path for hit in hits)]
    _remember(context, [*told.get("texts", ()), text], seen, by)
    return Injected(text)


def _shown(hit: Hit, note: Document) -> str:
    """A short note whole, and a long one from where it matched."""
    skipped = max(hit.line - note.body_line, 0) if len(note.body) > HIT_BYTES else 0
    text = note.body.split("\n", skipped)[-1][: 2 * HIT_BYTES]
    stale = f" May be out of date: {'; '.join(hit.stale[:3])}." if hit.stale else ""
    line = (
        f"- `{hit.path}` {hit.title} ({hit.type}, {hit.created[:10]}, ~{hit.tokens} tokens){stale}"
    )
    return excerpt(" ".join(line.split()), LINE_BYTES) + quoted(text, HIT_BYTES)


def last_injected(context: Context) -> Injected:
    """In a repository, the latest session there."""
    files = sorted(_folder(context).glob("[!.]*"), key=os.path.getmtime, reverse=True)
    where = _where(context)
    told: dict[str, Any]
    for told in map(read_json, files):
        if told and where in (None, told["where"]):
            text = "\n".join(filter(None, told["texts"]))
            return Injected(text, told["agent"], told["session"], told["time"])
    raise MdmemError(
        "not_found", "no session here has been briefed", "`mdmem doctor` checks the hooks"
    )
