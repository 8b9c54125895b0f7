"""What is injected into a session: the briefing at its start, and recall on each prompt."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.access.snapshot import Snapshot
from mdmem.access.sync import sync_now
from mdmem.access.view import VaultView
from mdmem.capture.events import RECALL_HEADING, without_injected
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, short_hash, write_json
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document
from mdmem.ops.stats import record_briefing
from mdmem.privacy.redaction import REDACTED
from mdmem.recall.briefing import briefing, search_injectable
from mdmem.recall.page import excerpt, quoted
from mdmem.results.search import Hit
from mdmem.results.sessions import Injected
from mdmem.search.search import Request

SYNC_SECONDS = 1.0
KEPT_SECONDS = 14 * 86400
QUERY_BYTES = 1500
HIT_BYTES = 700
LINE_BYTES = 400
# "Yes, go on" asks for nothing, whatever note has those words.
LEAST_PROMPT_BYTES = 16
CANDIDATES = 8
_PAST_SESSIONS = ("session", "conversation")


def _folder(view: VaultView) -> Path:
    return view.location.state / "injected"


def _file(view: VaultView) -> Path:
    return _folder(view) / short_hash(ascii((view.agent, view.caller.session)).encode())


def _remember(view: VaultView, texts: list[str], seen: list[str], by: float | None) -> None:
    """Record what was injected, unless the hook stopped waiting for it at the time `by`."""
    if by and time.time() > by:
        return
    record = {"agent": view.agent, "session": view.caller.session, "time": timestamp()}
    record |= {"where": _where(view)}
    write_json(_file(view), {**record, "texts": texts, "seen": seen}, durable=False)


def _where(view: VaultView) -> str | None:
    root = view.scope.workspace.root
    return short_hash(os.fsencode(root)) if root else None


def start_session(view: VaultView, *, fresh: bool, by: float | None) -> Injected:
    """Brief a session. `fresh` is false when its earlier text is still in the agent's context."""
    if view.location.init_record.get("remote"):
        sync_now(view, SYNC_SECONDS)
    made = briefing(view, None, None)
    record = {} if fresh else read_json(_file(view))
    text = made.text if made.notes and made.text not in record.get("texts", ()) else ""
    _remember(view, [*record.get("texts", ()), text], [*record.get("seen", ()), *made.quoted], by)
    if text:
        record_briefing(view.location, made.tokens, made.source_tokens)
    for file in _folder(view).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
    return Injected(text)


def recall(view: VaultView, prompt: str, by: float | None) -> Injected:
    query = view.redact(without_injected(prompt), QUERY_BYTES, is_prompt=True).replace(REDACTED, "")
    if len(query.encode()) < LEAST_PROMPT_BYTES or not view.settings.recall_hits:
        return Injected("")
    record = read_json(_file(view))

    def known(notes: Snapshot) -> set[int]:
        """Return the session's own notes, those already injected, and those only for briefings."""
        seen = {key for path in record.get("seen", ()) if (key := notes.id_of(path))}
        own = notes.having("=session", view.caller.session or "")
        return seen | own | notes.of_type("directive", "handoff")

    request = Request(query.replace('"', " "), limit=CANDIDATES, rerank=False, only_strong=True)
    found = search_injectable(view, request, besides=known)
    later_sessions = [hit for hit in found if hit.type.lower() in _PAST_SESSIONS][1:]
    hits = [hit for hit in found if hit not in later_sessions][: view.settings.recall_hits]
    shown = [_shown(hit, note) for hit in hits if (note := view.load_if_there(hit.path))]
    if not shown:
        return Injected("")
    text = "\n".join([RECALL_HEADING, *shown])
    seen = [*record.get("seen", ()), *(hit.path for hit in hits)]
    _remember(view, [*record.get("texts", ()), text], seen, by)
    return Injected(text)


def _shown(hit: Hit, note: Document) -> str:
    """Quote a short note whole, and a long one from where it matched."""
    skipped = max(hit.line - note.body_line, 0) if len(note.body) > HIT_BYTES else 0
    text = note.body.split("\n", skipped)[-1][: 2 * HIT_BYTES]
    stale = f" May be out of date: {'; '.join(hit.stale[:3])}." if hit.stale else ""
    line = (
        f"- `{hit.path}` {hit.title} ({hit.type}, {hit.created[:10]}, ~{hit.tokens} tokens){stale}"
    )
    return excerpt(" ".join(line.split()), LINE_BYTES) + quoted(text, HIT_BYTES)


def last_injected(view: VaultView) -> Injected:
    """Return what was injected into the latest session; in a repository, the latest there."""
    files = sorted(_folder(view).glob("[!.]*"), key=os.path.getmtime, reverse=True)
    where = _where(view)
    record: dict[str, Any]
    for record in map(read_json, files):
        if record and where in (None, record["where"]):
            text = "\n".join(filter(None, record["texts"]))
            return Injected(text, record["agent"], record["session"], record["time"])
    raise MdmemError(
        "not_found", "no session here has been briefed", "`mdmem doctor` checks the hooks"
    )
