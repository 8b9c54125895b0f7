"""Commands that bring things in, and take them out."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.printing import counted
from mdmem.cli.app import App, command, filter_options, filters_from, project_option
from mdmem.cli.output import ProgressBars, as_json_value, path, report, warn

LISTED = 10
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would come in.")


def transferred(result: Any) -> Iterator[str]:
    for problem in result["problems"][:LISTED]:
        warn(f"{problem['path']}: {problem['reason']}")
    if (more := len(result["problems"]) - LISTED) > 0:
        warn(f"and {more:,} more; --json lists them")
    changed = [*result["created"], *result["updated"]]
    yield from map(path, changed[:LISTED])
    yield from [f"and {len(changed) - LISTED:,} more; --json lists them"] * (len(changed) > LISTED)
    created, updated, skipped = (len(result[key]) for key in ("created", "updated", "skipped"))
    line = f"{counted(created, 'note')} created, {updated:,} updated, {skipped:,} already there."
    undo = " `mdmem undo` takes that back." if changed and not result["warnings"] else ""
    yield f"Dry run, so nothing was changed: {line}" if result["dry_run"] else line + undo


@command("ingest")
@click.argument("sources", nargs=-1, required=True, metavar="PATH|URL|-...")
@click.option("--title", metavar="TEXT", help="In place of the document's own.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag; repeat for more.")
@click.option("--scope", type=click.Choice(["global", "project"]), help="In a repository, project.")
@click.option("--name", metavar="FILE", help="For standard input: a name, such as prices.csv.")
@dry_run_option
@project_option
def ingest(
    app: App, as_json: bool, sources: tuple[str, ...], project: str | None, **options: Any
) -> None:
    """Make notes of documents: PDF, Office, EPUB, HTML, CSV, text or code. Again, it updates them.

    \b
    Example:
      mdmem ingest ~/papers https://example.com/guide
    """
    most = app.settings.limits_document + 1
    given = [sys.stdin.buffer.read(most) if each == "-" else each for each in sources]
    with app.vault(project) as vault, ProgressBars() as bars:
        result = vault.ingest(given, progress=bars, **options)
    app.client.nudge()
    report(as_json_value(result), as_json, transferred)


@command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@dry_run_option
@project_option
def import_(
    app: App, as_json: bool, paths: tuple[str, ...], dry_run: bool, project: str | None
) -> None:
    """Import chat exports, agents' transcripts, another memory tool's data, or an export.

    PATH is a file, a folder, a ZIP, or - for standard input.

    \b
    Example:
      mdmem import ~/Downloads/chatgpt-export.zip --dry-run
    """
    import shutil
    import tempfile

    from mdmem.base.home import private_folder

    with (
        app.vault(project) as vault,
        ProgressBars() as bars,
        tempfile.TemporaryDirectory(dir=private_folder(app.place.state)) as folder,
    ):
        if "-" in paths:
            with open(f"{folder}/input", "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        named = [f"{folder}/input" if each == "-" else each for each in paths]
        result = vault.import_from(named, dry_run=dry_run, progress=bars)
    app.client.nudge()
    report(as_json_value(result), as_json, transferred)


@command("export")
@click.option("--output", "-o", metavar="FILE", help="Write it here, not to standard output.")
@filter_options
def export(
    app: App,
    as_json: bool,
    output: str | None,
    project: str | None,
    every_project: bool,
    **options: Any,
) -> None:
    """Write notes as JSON, byte for byte. `mdmem import` reads that back.

    \b
    Example:
      mdmem export --all -o notes.json
    """
    to_file = output and output != "-"
    with app.vault(project, every=every_project) as vault:
        done = vault.export(
            output if output and to_file else sys.stdout.buffer, **filters_from(options)
        )
    if to_file:
        report(
            {"file": done.file, "notes": done.notes},
            as_json,
            lambda r: [f"Wrote {counted(r['notes'], 'note')} to {path(r['file'])}"],
        )


@command("backup")
@click.argument("file", required=False)
@click.option("--output", "-o", metavar="FILE", help="The same as FILE.")
def backup(app: App, as_json: bool, file: str | None, output: str | None) -> None:
    """Write one ZIP with all notes, attachments and history. `mdmem init --from` restores it.

    \b
    Example:
      mdmem backup ~/notes-backup.zip
    """

    def render(done: Any) -> Iterator[str]:
        notes, rest = counted(done["notes"], "note"), done["files"] - done["notes"]
        history = "and history" if done["history"] else "but no history"
        yield f"Wrote {path(done['file'])}: {notes}, {counted(rest, 'other file')}, {history}."

    with app.vault() as vault:
        report(as_json_value(vault.backup(file or output)), as_json, render)


COMMANDS = [ingest, import_, export, backup]
