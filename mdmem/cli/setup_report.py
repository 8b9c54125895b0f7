"""What `setup` and `uninstall` report."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mdmem.cli.output import dim, path, safe, strong
from mdmem.cli.transfer import transfer_lines

if TYPE_CHECKING:
    from mdmem.clients.setup import ConfigEdit
    from mdmem.results.transfer import Transfer


class ClientProblem(NamedTuple):
    client: str
    reason: str


@dataclass(frozen=True)
class Outcome:
    """Both commands report these fields."""

    clients: list[str]
    changes: list[ConfigEdit]
    problems: list[ClientProblem]
    dry_run: bool


@dataclass(frozen=True)
class SetupResult(Outcome):
    capture: bool
    next_steps: list[str]
    vault: str | None = None
    server: str | None = None
    remote: str | None = None
    importable: list[str] = field(default_factory=list)
    imported: Transfer | None = None


@dataclass(frozen=True)
class UninstallResult(Outcome):
    purged: list[str]
    kept: list[str]


def _change_lines(result: Outcome) -> Iterator[str]:
    for client in result.clients:
        edits = [edit for edit in result.changes if edit.client == client]
        remark = "" if edits else dim("  nothing to change")
        yield strong(client) + remark
        for edit in edits:
            verb = f"would be {edit.change}" if result.dry_run else edit.change
            yield f"  {path(edit.file)}  {dim(verb + ': ' + ', '.join(edit.parts))}"


def setup_lines(result: SetupResult) -> Iterator[str]:
    yield from _change_lines(result)
    place = f"at {safe(result.server)}" if result.server else f"in {path(result.vault or '')}"
    yield f"\nMemory is kept {place}. Agents may use its tools without asking."
    if result.capture:
        yield "In a repository, each session is captured in a note: your prompts, the files edited,"
        yield "commands and how they ended, and the agent's conclusions."
        yield "Secrets and <private> blocks are left out."
        yield f"To turn that off: {strong('mdmem config set capture.enabled false')}"
    if result.remote:
        yield f"Notes are pushed to {safe(result.remote)}."
    elif not result.server:
        yield "Notes are pushed nowhere: there is no remote."
    if result.imported:
        *_, summary = transfer_lines(result.imported)
        yield summary
    elif result.importable:
        line = shlex.join(["mdmem", "import", *result.importable])
        yield f"To bring in earlier work: {strong(line)}"
    yield from result.next_steps


def uninstall_lines(result: UninstallResult, *, purge: bool) -> Iterator[str]:
    yield from _change_lines(result)
    if purge:
        verb = "would be" if result.dry_run else "are"
        yield f"Local state and your settings {verb} removed, what they hide and route too."
        yield "No note is removed."
    elif not result.clients:
        yield "No agent was connected."
    for each in result.kept:
        yield f"Kept, as it holds what is in no note: {path(each)}"
