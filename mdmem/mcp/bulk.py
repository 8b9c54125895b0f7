"""What the tools that work on many notes do: ingest, and those of `--admin`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from mdmem.api.vault import Vault
from mdmem.mcp import render
from mdmem.results.transfer import Transfer, list_omitted

if TYPE_CHECKING:
    from mdmem.search.filters import Filters

LISTED = 20


def _truncated(lines: list[str]) -> list[str]:
    if len(lines) <= LISTED:
        return lines
    return [*lines[:LISTED], f"And {len(lines) - LISTED:,} more."]


def _transfer(result: Transfer) -> str:
    notes = [f"Created `{path}`." for path in result.created]
    notes += [f"Updated `{path}`." for path in result.updated]
    notes += [f"Already there: `{path}`." for path in result.skipped]
    problems = [f"Not taken: {each.path}: {each.reason}" for each in result.problems]
    lines = _truncated(notes) + _truncated(problems)
    if result.omitted:
        lines.append(f"Not kept: {list_omitted(result.omitted)}.")
    if result.dry_run:
        lines.insert(0, "Dry run: nothing was changed.")
    return render.with_warnings(lines or ["There was nothing to take."], result.warnings)


def ingest(
    vault: Vault, *, source: str, title: str | None = None, tags: list[str] | None = None
) -> str:
    return _transfer(vault.ingest(source, title=title, tags=tags or ()))


def import_from(vault: Vault, *, path: str, dry_run: bool = False) -> str:
    return _transfer(vault.import_from(path, dry_run=dry_run))


def export(vault: Vault, *, path: str | None = None, **filters: Unpack[Filters]) -> str:
    result = vault.export(path, **filters)
    if result.text is not None:
        return result.text
    return f"Wrote {result.notes:,} notes to {result.file}."


def sweep(vault: Vault, *, apply: bool = False) -> str:
    result = vault.sweep(apply=apply)
    verb = "Removed" if apply else "With apply, this removes"
    lines = [f"{verb} `{note.path}` ({note.reason})." for note in result.notes]
    return render.with_warnings(_truncated(lines) or ["Nothing to sweep."], result.warnings)


def sync(vault: Vault) -> str:
    """Report counts and no path, since some notes may be hidden."""
    report = vault.sync()
    text = f"Committed {len(report.committed)} files, pulled {len(report.pulled)}"
    text += f", pushed {report.pushed} commits."
    if not report.remote:
        text += " There is no remote."
    return text
