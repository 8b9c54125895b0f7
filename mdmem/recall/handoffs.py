"""Handoffs: where work stopped, for whoever takes it up next."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from mdmem.access.combined_view import with_sources
from mdmem.access.lifecycle import HANDOFF_LIFE
from mdmem.access.snapshot import Snapshot
from mdmem.access.sync import sync_now
from mdmem.access.view import VaultView
from mdmem.config.sources import PERSONAL
from mdmem.errors import MdmemError, invalid
from mdmem.notes.dates import timestamp
from mdmem.notes.prose import bullets, headline
from mdmem.ops.add import Draft, add
from mdmem.ops.edit import Edit, edit_note
from mdmem.ops.relations import Relations
from mdmem.projects.staleness import is_committed_since
from mdmem.results.briefing import Handoff
from mdmem.results.changes import SaveResult

PUSH_SECONDS = 5.0


def open_handoffs(notes: Snapshot) -> dict[int, Handoff]:
    """Return the handoffs that wait, newest first."""
    scope = notes.scope
    workspace = scope.workspace
    entries = notes.entries_of(notes.of_type("handoff") - notes.lifecycle.out_of_scope)
    closed = notes.lifecycle.left_out()
    found = {}
    newer_was_written = False
    for key in sorted(entries, key=lambda k: (entries[k].date, entries[k].path), reverse=True):
        entry = entries[key]
        metadata = notes.metadata_of(key)
        owner = scope.projects.owner(entry.path)
        in_project = owner == scope.project and (owner is not None or not workspace.identity)
        in_project &= entry.source == PERSONAL  # A teammate's is listed, and is nobody's task yet.
        # With no checkout at hand, as when a project is named, any branch of it will do.
        here = in_project and (
            metadata.branch in (None, scope.branch) or not workspace.is_repository
        )
        may_be_done = here and metadata.auto and key not in closed
        is_done = may_be_done and is_committed_since(workspace, metadata.commit, metadata.files)
        if key not in closed and not is_done:
            found[key] = Handoff(
                path=entry.path,
                title=entry.title,
                created=entry.date,
                branch=metadata.branch,
                agent=metadata.agent,
                machine=metadata.machine,
                current=here and not newer_was_written,
                auto=metadata.auto,
            )
        # Once a written one is accepted, those before it do not lead again.
        if here and not metadata.auto:
            newer_was_written = True
    # An automatic one never displaces one that somebody wrote.
    leader = min((k for k in found if found[k].current), key=lambda k: found[k].auto, default=None)
    return {key: replace(each, current=key == leader) for key, each in found.items()}


def list_handoffs(view: VaultView) -> list[Handoff]:
    return list(with_sources(view, wait=False).read(open_handoffs).values())


def handoff_name(view: VaultView) -> str:
    """Return a name that sorts by time, finer than `created`, and that no other machine picks."""
    moment = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"[:-3]
    return f"handoffs/{moment}-{view.machine[-6:]}.md"


def begin(
    view: VaultView, summary: str, next_steps: Sequence[str], questions: Sequence[str]
) -> SaveResult:
    if not summary.strip():
        raise invalid("the summary is empty", "say where the work stands")
    sections = (("Next steps", bullets(next_steps)), ("Open questions", bullets(questions)))
    text = summary.strip() + "".join(f"\n\n## {name}\n\n{body}" for name, body in sections if body)
    title = headline(view.redact_if_agent(summary)[0]) or "Handoff"
    name = handoff_name(view)
    relations = Relations(ttl=f"{HANDOFF_LIFE.days}d")
    keys = {"branch": view.scope.branch, "machine": view.machine}
    draft = Draft(title, text, "handoff", relations=relations, name=name, keys=keys)
    return _pushed(view, add(view, draft, "handoff"))


def _pushed(view: VaultView, note: SaveResult) -> SaveResult:
    """Push at once, as the lid may close a moment from now, and warn if that failed."""
    if not note.changed or not view.location.init_record.get("remote"):
        return note
    if sync_now(view, PUSH_SECONDS):
        return note
    return replace(
        note, warnings=note.warnings or ("saved here, but not pushed yet; see `mdmem status`",)
    )


def accept(view: VaultView, ref: str | None) -> SaveResult:
    """Close `ref`, or the one that the briefing shows, or outside a repository the only one."""
    waiting = list_handoffs(view)
    if ref is None:
        paths = [each.path for each in waiting if each.current]
        if not paths and len(waiting) == 1 and not view.scope.workspace.is_repository:
            paths = [waiting[0].path]
        if waiting and not paths:
            hint = "name one of: " + ", ".join(each.path for each in waiting[:5])
            raise MdmemError("ambiguous", "no open handoff is the latest of this branch", hint)
    else:
        path = view.find(ref)
        paths = [each.path for each in waiting if each.path == path]
    if not paths:
        what = f"{ref} is not an open handoff" if ref else "there is no open handoff"
        raise MdmemError("not_found", what, "it may have been accepted, or have expired")
    change = Edit(set={"accepted": timestamp()})
    return _pushed(view, edit_note(view, paths[0], change, op="accept"))
