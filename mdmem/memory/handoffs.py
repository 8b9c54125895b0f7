"""Handoffs: where work stopped, for whoever takes it up next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from textwrap import indent, shorten

from mdmem.base.errors import MdmemError, invalid
from mdmem.index.store import Store
from mdmem.memory import adding, editing
from mdmem.memory.context import Context
from mdmem.memory.editing import Saved
from mdmem.memory.refs import ambiguous, resolve
from mdmem.memory.standing import HANDOFF_LIFE, Standing
from mdmem.memory.ties import Ties
from mdmem.memory.upkeep import sync_now
from mdmem.notes.dates import timestamp
from mdmem.notes.names import new_id

TITLE_WIDTH = 70
PUSH_SECONDS = 5.0


@dataclass(frozen=True)
class Handoff:
    path: str
    title: str
    created: str
    branch: str | None
    agent: str | None
    current: bool
    """It is the newest of this project and branch."""


def open_handoffs(context: Context, store: Store) -> dict[int, Handoff]:
    """Newest first."""
    standing = Standing(context, store)
    scope, entries = (
        standing.scope,
        store.catalog.entries(store.catalog.having("type", "handoff") - standing.left_out()),
    )
    found: dict[int, Handoff] = {}
    for key in sorted(
        entries, key=lambda key: (entries[key].created, entries[key].path), reverse=True
    ):
        entry, marks = entries[key], store.marks_of(key)
        owner = scope.projects.owner(entry.path)
        # With no checkout at hand, as when a project is named, any branch of it will do.
        on_branch = marks.branch in (None, scope.branch) or not scope.work.repository
        here = (
            owner == scope.project and (owner is not None or not scope.work.identity) and on_branch
        )
        current = here and not any(earlier.current for earlier in found.values())
        found[key] = Handoff(
            entry.path, entry.title, entry.created, marks.branch, marks.agent, current
        )
    return found


def list_handoffs(context: Context) -> list[Handoff]:
    return list(context.read(lambda store: open_handoffs(context, store)).values())


def begin(
    context: Context, summary: str, next_steps: Sequence[str], questions: Sequence[str]
) -> Saved:
    if not summary.strip():
        raise invalid("the summary is empty", "say where the work stands")
    text = summary.strip()
    for heading, items in (("Next steps", next_steps), ("Open questions", questions)):
        if bullets := [
            "- " + indent(item.strip(), "  ").lstrip() for item in items if item.strip()
        ]:
            text += f"\n\n## {heading}\n\n" + "\n".join(bullets)
    first = summary.strip().partition("\n")[0]
    title = shorten(first, TITLE_WIDTH, placeholder="…").rstrip("…") or first[:TITLE_WIDTH]
    # Names sort by time, finer than `created` does, and two machines never choose the same one.
    name = f"handoffs/{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"[:-3] + f"{new_id()[:3]}.md"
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
    """With no ref, the one that the briefing shows in full, or else the only one."""
    waiting = list_handoffs(context)
    if ref is None:
        paths = [each.path for each in waiting if each.current] or [each.path for each in waiting]
        if len(paths) > 1:
            raise ambiguous("the open handoff", paths)
    else:
        path = resolve(context, ref)
        paths = [each.path for each in waiting if each.path == path]
    if not paths:
        what = f"{ref} is not an open handoff" if ref else "there is no open handoff"
        raise MdmemError("not_found", what, "it may have been accepted, or have expired")
    change = editing.Edit(set={"accepted": timestamp()})
    return _pushed(context, editing.edit(context, paths[0], change, op="accept"))
