"""Sections in agents' instruction files, for clients that no hook can brief."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.home import read_json, write_json
from mdmem.base.sections import has_section, read_text, replace_text, with_section
from mdmem.index.store import Store
from mdmem.memory.briefing import INSTRUCTIONS, briefing
from mdmem.memory.context import Context

BRIEFING, DIRECTIVES = "briefing", "directives"
_KEPT = "sections.json"
_USAGE = (
    "# Memory\nThe user keeps long-term memory in mdmem. Call `memory_context` as you start, "
    "`memory_search` before work that may have a past, and `memory_save` for what will stay true."
)


@dataclass(frozen=True)
class Section:
    file: str
    changed: bool


def _briefing_for(context: Context, file: Path, budget: int | None, query: str | None) -> str:
    """Such a file is often shared with a team, so it gets the project's lasting notes alone."""
    root = context.scope.work.root
    below = file.parent.relative_to(root).as_posix() if root and root in file.parent.parents else ""

    def lasting(store: Store) -> set[int]:
        scope = context.scope_in(store)
        keys = set(scope.projects.members.get(scope.project, ()) if scope.project else ())
        keys = keys if root or scope.project else set(store.paths())
        keys = keys.difference(
            *(store.catalog.having("type", t) for t in ("session", "log", "handoff"))
        )
        return {
            key
            for key in keys
            if not below or any(f"{f}/".startswith(f"{below}/") for f in store.marks_of(key).files)
        }

    return briefing(context, budget, query, lasting).text


def _directives_for(context: Context) -> str:
    def approved(store: Store) -> set[int]:
        keys, scope = store.catalog.having("type", "directive"), context.scope_in(store)
        if scope.work.root:  # A file there may be shared with a team.
            keys &= scope.projects.members.get(scope.project, set()) if scope.project else set()
        return {key for key in keys if not store.marks_of(key).proposed}

    _, heading, rules = briefing(context, None, None, approved).text.partition(INSTRUCTIONS)
    return f"{_USAGE}\n\n{heading}" + rules.rpartition("\n\n")[0]


def _write(file: Path, content: str) -> Section:
    before = read_text(file)
    try:
        after = with_section(before or "", content)
    except MdmemError as error:
        raise invalid(f"{file}: {error.message}", error.hint) from None
    if after != before:
        replace_text(file, after)
    return Section(str(file), after != before)


def write_section(
    context: Context, name: str | None, kind: str, budget: int | None, query: str | None
) -> Section:
    """By default in the file that is there: creating the other would hide it from some clients."""
    work = context.scope.work
    file = (work.folder or Path()) / os.path.expanduser(name) if name else work.root or work.folder
    if file is None:
        raise invalid("there is no working folder", "name the file")
    if file.is_dir():
        known = (file / each for each in ("AGENTS.md", "CLAUDE.md") if (file / each).exists())
        file = next(known, file / "AGENTS.md")
    file = Path(os.path.abspath(file))
    content = (
        _directives_for(context)
        if kind == DIRECTIVES
        else _briefing_for(context, file, budget, query)
    )
    section, record = _write(file, content), context.place.state / _KEPT
    how = {"kind": kind, "cwd": context.caller.cwd, "budget": budget, "query": query}
    if (kept := read_json(record)).get(str(file)) != how:
        write_json(record, kept | {str(file): how})
    return section


def rewrite_sections(context: Context, kind: str) -> None:
    """Of directives everywhere, or of briefings in the caller's checkout. None is put back."""
    for name, how in read_json(context.place.state / _KEPT).items():
        with suppress(MdmemError, OSError):
            root = context.scope.work.root if kind == BRIEFING else None
            due = how["kind"] == kind and (kind == DIRECTIVES or root in Path(name).parents)
            if due and has_section(read_text(Path(name))):
                writer = context.calling_as(agent=None, cwd=how["cwd"], session=None, project=None)
                write_section(writer, name, kind, how["budget"], how["query"])
