"""Handoffs: where work stopped, for whoever takes it up next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from mdmem.base.errors import MdmemError, invalid
from mdmem.index.store import Store
from mdmem.memory import adding, editing
from mdmem.memory.context import Context
from mdmem.memory.editing import Saved
from mdmem.memory.refs import resolve
from mdmem.memory.staleness import is_committed_since
from mdmem.memory.standing import HANDOFF_LIFE, Standing
from mdmem.memory.ties import Ties
from mdmem.memory.upkeep import sync_now
from mdmem.notes.dates import timestamp
from mdmem.notes.prose import bullets, headline

PUSH_SECONDS = 5.0


@dataclass(frozen=True)
class Handoff:
    path: str
    title: str
    created: str
    branch: str | None
    agent: str | None
    current: bool
    """It is the one to take up on this branch."""
    auto: bool


def open_handoffs(context: Context, store: Store) -> dict[int, Handoff]:
    """Newest first."""
    standing = Standing(context, store)
    scope, catalog = standing.scope, store.catalog
    entries = catalog.entries(catalog.having("type", "handoff") - standing.out_of_scope)
    gone, found, led = standing.left_out(), {}, False
    for key in sorted(entries, key=lambda k: (entries[k].created, entries[k].path), reverse=True):
        entry, marks = entries[key], store.marks_of(key)
        owner = scope.projects.owner(entry.path)
        # With no checkout at hand, as when a project is named, any branch of it will do.
        on_branch = marks.branch in (None, scope.branch) or not scope.work.repository
        here = (
            owner == scope.project and (owner is not None or not scope.work.identity) and on_branch
        )
        repository = scope.work.repository if here and marks.auto else None
        if key not in gone and not (repository and is_committed_since(repository, marks)):
            about = (entry.created, marks.branch, marks.agent, here and not led, marks.auto)
            found[key] = Handoff(entry.path, entry.title, *about)
        # Once a written one is accepted, those before it do not lead again.
        led |= here and not marks.auto
    # An automatic one never displaces one that somebody wrote.
    leader = min((k for k in found if found[k].current), key=lambda k: found[k].auto, default=None)
    return {key: replace(each, current=key == leader) for key, each in found.items()}


def list_handoffs(context: Context) -> list[Handoff]:
    return list(context.read(lambda store: open_handoffs(context, store)).values())


def handoff_name(context: Context) -> str:
    """Names sort by time, finer than `created` does, and two machines never choose the same one."""
    moment = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"[:-3]
    return f"handoffs/{moment}-{context.place.home.device_suffix}.md"


def begin(
    context: Context, summary: str, next_steps: Sequence[str], questions: Sequence[str]
) -> Saved:
    if not summary.strip():
        raise invalid("the summary is empty", "say where the work stands")
    sections = (("Next steps", bullets(next_steps)), ("Open questions", bullets(questions)))
    text = summary.strip() + "".join(f"\n\n## {name}\n\n{body}" for name, body in sections if body)
    title, name = headline(context.redact_if_agent(summary)) or "Handoff", handoff_name(context)
    ties, keys = Ties(ttl=f"{HANDOFF_LIFE.days}d"), {"branch": context.scope.branch}
    draft = adding.Draft(title, text, "handoff", ties=ties, name=name, keys=keys)
    return _pushed(context, adding.add(context, draft, "handoff"))


def _pushed(context: Context, note: Saved) -> Saved:
    """The lid may close a moment from now."""
    if (
        not note.changed
        or not context.place.enrolment.get("remote")
        or sync_now(context, PUSH_SECONDS)
    ):
        return note
    return replace(
        note, warnings=note.warnings or ("saved here, but not pushed yet; see `mdmem status`",)
    )


def accept(context: Context, ref: str | None) -> Saved:
    """By default the one that the briefing shows in full; outside a repository, the only one."""
    waiting = list_handoffs(context)
    if ref is None:
        paths = [each.path for each in waiting if each.current]
        if not paths and len(waiting) == 1 and not context.scope.work.repository:
            paths = [waiting[0].path]
        if waiting and not paths:
            hint = "name one of: " + ", ".join(each.path for each in waiting[:5])
            raise MdmemError("ambiguous", "no open handoff is the latest of this branch", hint)
    else:
        path = resolve(context, ref)
        paths = [each.path for each in waiting if each.path == path]
    if not paths:
        what = f"{ref} is not an open handoff" if ref else "there is no open handoff"
        raise MdmemError("not_found", what, "it may have been accepted, or have expired")
    change = editing.Edit(set={"accepted": timestamp()})
    return _pushed(context, editing.edit(context, paths[0], change, op="accept"))
