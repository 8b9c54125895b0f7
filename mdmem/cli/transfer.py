"""Commands that bring things in, and take them out."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import filter_options, project_option
from mdmem.cli.output import ProgressBars, path, problem_lines, report, safe, warn
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.transfer import Backup, Transfer
    from mdmem.search.filters import Filters

LISTED = 10
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would come in.")


class ExportedFile(NamedTuple):
    file: str
    notes: int


def transfer_lines(result: Transfer) -> Iterator[str]:
    """Warn of each problem, and yield the changed paths. The last line is a summary."""
    from mdmem.results.transfer import list_omitted

    for line in problem_lines(result.problems, LISTED, "--json lists them"):
        warn(line)
    changed = [*result.created, *result.updated]
    yield from map(path, changed[:LISTED])
    if len(changed) > LISTED:
        yield f"and {len(changed) - LISTED:,} more; --json lists them"
    if result.omitted:
        yield f"Not kept: {safe(list_omitted(result.omitted))}."
    summary = (
        f"{counted(len(result.created), 'note')} created, {len(result.updated):,} updated, "
        f"{len(result.skipped):,} already there."
    )
    if result.dry_run:
        yield f"Dry run, so nothing was changed: {summary}"
    elif changed and not result.warnings:
        yield f"{summary} `mdmem undo` takes that back."
    else:
        yield summary


@command("ingest")
@click.argument("sources", nargs=-1, required=True, metavar="PATH|URL|-...")
@click.option("--title", metavar="TEXT", help="In place of the document's own.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag; repeat for more.")
@click.option("--scope", type=click.Choice(["global", "project"]), help="In a repository, project.")
@click.option("--name", metavar="FILE", help="For standard input: a name, such as prices.csv.")
@dry_run_option
@project_option
def ingest(
    app: App,
    as_json: bool,
    sources: tuple[str, ...],
    title: str | None,
    tags: tuple[str, ...],
    scope: str | None,
    name: str | None,
    dry_run: bool,
    project: str | None,
) -> None:
    """Make notes of documents: PDF, Office, EPUB, HTML, CSV, text or code. Again, it updates them.

    \b
    Example:
      mdmem ingest ~/papers https://example.com/guide
    """
    most = app.settings.limits_document + 1
    given = [sys.stdin.buffer.read(most) if each == "-" else each for each in sources]
    with app.local_vault(project) as vault, ProgressBars() as bars:
        result = vault.ingest(
            given, title=title, tags=tags, scope=scope, name=name, dry_run=dry_run, progress=bars
        )
    app.client.wake_daemon()
    report(result, as_json, transfer_lines)


@command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--again", is_flag=True, help="Also bring back what you removed after an import.")
@dry_run_option
@project_option
def import_(
    app: App, as_json: bool, paths: tuple[str, ...], again: bool, dry_run: bool, project: str | None
) -> None:
    """Import chat exports, agents' transcripts, another memory tool's data, or an export.

    PATH is a file, a folder, a ZIP, or - for standard input.

    \b
    Example:
      mdmem import ~/Downloads/chatgpt-export.zip --dry-run
    """
    import tempfile

    from mdmem.files.state import private_folder

    with (
        app.local_vault(project) as vault,
        ProgressBars() as bars,
        tempfile.TemporaryDirectory(dir=private_folder(app.location.state)) as folder,
    ):
        if "-" in paths:
            with open(f"{folder}/input", "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        named = [f"{folder}/input" if each == "-" else each for each in paths]
        result = vault.import_from(named, again=again, dry_run=dry_run, progress=bars)
    app.client.wake_daemon()
    report(result, as_json, transfer_lines)


@command("export")
@click.option("--output", "-o", metavar="FILE", help="Write it here, not to standard output.")
@filter_options
def export(
    app: App,
    as_json: bool,
    output: str | None,
    filters: Filters,
    project: str | None,
    every_project: bool,
) -> None:
    """Write notes as JSON, byte for byte. `mdmem import` reads that back.

    \b
    Example:
      mdmem export --all -o notes.json
    """
    target = output if output and output != "-" else sys.stdout.buffer
    with app.local_vault(project, every=every_project) as vault:
        result = vault.export(target, **filters)
    for warning in result.warnings:
        warn(warning)
    if result.file:
        line = f"Wrote {counted(result.notes, 'note')} to {path(result.file)}"
        report(ExportedFile(result.file, result.notes), as_json, lambda _: [line])


def _backup_lines(result: Backup) -> Iterator[str]:
    notes = counted(result.notes, "note")
    others = counted(result.files - result.notes, "other file")
    history = "and history" if result.history else "but no history"
    yield f"Wrote {path(result.file)}: {notes}, {others}, {history}."


@command("backup")
@click.argument("file", required=False)
@click.option("--output", "-o", metavar="FILE", help="The same as FILE.")
def backup(app: App, as_json: bool, file: str | None, output: str | None) -> None:
    """Write one ZIP with all notes, attachments and history. `mdmem init --from` restores it.

    \b
    Example:
      mdmem backup ~/notes-backup.zip
    """
    with app.local_vault() as vault:
        report(vault.backup(file or output), as_json, _backup_lines)


COMMANDS = [ingest, import_, export, backup]
