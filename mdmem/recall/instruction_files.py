"""Sections in agents' instruction files, for clients that no hook can brief."""

import os
from contextlib import suppress
from pathlib import Path

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.sources import OWN_VAULT, slot_of
from mdmem.errors import MdmemError, invalid
from mdmem.files.sections import has_section, read_text, replace_text, with_section
from mdmem.files.state import read_json, write_json
from mdmem.projects.caller import Caller
from mdmem.recall.briefing import INSTRUCTIONS, as_agent, briefing
from mdmem.results.briefing import Briefing, Section

BRIEFING, DIRECTIVES = "briefing", "directives"
_KEPT = "sections.json"
_USAGE = (
    "# Memory\nThe user keeps long-term memory in mdmem. Call `memory_context` as you start, "
    "`memory_search` before work that may have a past, and `memory_save` for what will stay true."
)


def _briefing_for(view: VaultView, file: Path, budget: int | None, query: str | None) -> Briefing:
    """Brief on the project's lasting notes alone, as such a file is often shared with a team."""
    root = view.scope.workspace.root
    below = file.parent.relative_to(root).as_posix() if root and root in file.parent.parents else ""

    def lasting(notes: Snapshot) -> set[int]:
        project = notes.scope.project
        own = (key for key in notes.paths() if slot_of(key) == OWN_VAULT.slot)
        keys = set(notes.members(project) if root or project else own)
        keys -= notes.of_type("session", "log", "handoff")
        if not below:
            return keys
        folder = f"{below}/"
        return {
            k for k in keys if any(f"{f}/".startswith(folder) for f in notes.metadata_of(k).files)
        }

    return briefing(view, budget, query, lasting)


def _directives_for(view: VaultView) -> str:
    def approved(notes: Snapshot) -> set[int]:
        keys = notes.rules()
        if notes.scope.workspace.root:  # A file there may be shared with a team.
            keys &= notes.members(notes.scope.project)
        return keys

    _, heading, rules = briefing(view, None, None, approved).text.partition(INSTRUCTIONS)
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
    view: VaultView, name: str | None, kind: str, budget: int | None, query: str | None
) -> Section:
    """Write to the file that is there by default: creating the other hides it from some clients."""
    workspace = view.scope.workspace
    file = workspace.root or workspace.folder
    if name:
        file = (workspace.folder or Path()) / os.path.expanduser(name)
    if file is None:
        raise invalid("there is no working folder", "name the file")
    if file.is_dir():
        known = (file / each for each in ("AGENTS.md", "CLAUDE.md") if (file / each).exists())
        file = next(known, file / "AGENTS.md")
    file = Path(os.path.abspath(file))
    how: dict[str, object] = {
        "kind": kind,
        "cwd": view.caller.cwd,
        "budget": budget,
        "query": query,
    }
    if kind == DIRECTIVES:
        section = _write(file, _directives_for(view))
    else:
        made = _briefing_for(view, file, budget, query)
        section = _write(file, made.text)
        how["notes"] = list(made.notes)
        how["project"] = view.caller.project
    record = view.location.state / _KEPT
    kept = read_json(record)
    if kept.get(str(file)) != how:
        write_json(record, kept | {str(file): how})
    return section


def refresh_sections(view: VaultView, checkout: Path | None = None) -> None:
    """Rewrite the directives, the briefings in `checkout`, and any that quotes a note now hidden.

    A section that its owner has removed is not put back.
    """
    for name, how in read_json(view.location.state / _KEPT).items():
        with suppress(MdmemError, OSError):
            writer = view.as_caller(Caller(cwd=how["cwd"], project=how.get("project")))
            due = how["kind"] == DIRECTIVES or checkout in Path(name).parents
            # Of a section with no record of its notes, it is not known what it quotes.
            due = due or "notes" not in how or not _are_visible(writer, how["notes"])
            if due and has_section(read_text(Path(name))):
                write_section(writer, name, how["kind"], how["budget"], how["query"])


def _are_visible(view: VaultView, paths: list[str]) -> bool:
    return as_agent(view).read(lambda notes: all(map(notes.id_of, paths)))
