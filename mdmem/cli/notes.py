"""Commands that read and write single notes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import F, complete_ref, if_hash_option, pairs, project_option, ref_argument
from mdmem.cli.output import (
    dim,
    echo,
    local_time,
    origin,
    path,
    print_json,
    report,
    safe,
    saved_line,
    strong,
    warn,
)
from mdmem.config.choices import SCOPES
from mdmem.config.sources import VAULTS
from mdmem.errors import MdmemError, forbidden
from mdmem.notes.names import is_note
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.api.vault import Vault
    from mdmem.results.changes import FilesMoved, MoveResult, SaveResult
    from mdmem.results.note import ReadResult

SHOWN_KEYS = ("agent", "branch", "machine", "forget_after", "source")


def relation_options(function: F) -> F:
    options = [
        click.option(
            "--file",
            "files",
            multiple=True,
            metavar="FILE",
            help="Code that it is about: a file, FILE:10-20, FILE#name, a folder or a glob.",
        ),
        click.option(
            "--supersedes",
            multiple=True,
            metavar="REF",
            help="A note that it replaces; repeat for more.",
            shell_complete=complete_ref,
        ),
        click.option("--ttl", metavar="TIME", help="Forget it after this long, such as 90d."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _added_lines(note: SaveResult) -> Iterator[str]:
    verb = "Added" if note.changed else "Already saved as"
    yield f"{verb} {path(note.path)}"
    for other in note.similar:
        yield f"{dim(f'{other.label}:')} {path(other.path)}  {safe(other.title)}"


@command("add")
@click.argument("title")
@click.argument("text", default="")
@click.option("--type", default="note", metavar="TYPE", help="Such as fact, decision or pattern.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag; repeat for more.")
@click.option("--path", metavar="PATH", help="The file or folder to write.")
@click.option(
    "--scope",
    type=click.Choice(SCOPES),
    help="In a repository, project is the default. team shares it at once.",
)
@relation_options
@project_option
def add(
    app: App,
    as_json: bool,
    title: str,
    text: str,
    type: str,
    tags: tuple[str, ...],
    path: str | None,
    scope: str | None,
    files: tuple[str, ...],
    supersedes: tuple[str, ...],
    ttl: str | None,
    project: str | None,
) -> None:
    """Write a new note. TEXT may be - for standard input.

    \b
    Example:
      mdmem add "Staging port" "Staging listens on 8443." --tag infra
    """
    note = app.vault(project).add(
        title,
        app.text(text),
        type=type,
        tags=tags,
        path=path,
        scope=scope,
        files=files,
        supersedes=supersedes,
        ttl=ttl,
    )
    report(note, as_json, _added_lines)


def _heading(note: ReadResult) -> str:
    facts = [note.type, (note.created or "")[:10], " ".join(f"#{tag}" for tag in note.tags)]
    facts += [f"{key} {note.meta[key]}" for key in SHOWN_KEYS if note.meta.get(key)]
    if note.reads and note.last_read:
        facts.append(f"read {counted(note.reads, 'time')}, last {local_time(note.last_read)}")
    about = dim("  ".join(filter(None, facts)))
    return f"{strong(note.title)}\n{path(note.path)}  {about}{origin(note)}\n"


@command("show")
@ref_argument
@click.option("--section", metavar="HEADING", help="Only this section.")
@click.option("--lines", metavar="A:B", help="Only these lines of the file.")
@click.option("--at", metavar="REV", help="As it was in this commit, or on this date.")
@project_option
def show(
    app: App,
    as_json: bool,
    ref: str,
    section: str | None,
    lines: str | None,
    at: str | None,
    project: str | None,
) -> None:
    """Print a note. REF is its path, id, title, alias or [[wikilink]].

    \b
    Example:
      mdmem show "Staging port"
    """
    note = app.vault(project).read(ref, section=section, lines=lines, at=at)
    if as_json:
        print_json(note)
        return
    if not (section or lines):
        echo(_heading(note))
    echo(safe(note.body).rstrip("\n"))
    if note.superseded_by:
        warn(f"this note is superseded by {', '.join(note.superseded_by)}")
    elif note.inactive:
        warn(f"this note is {note.inactive}")
    if note.stale:
        warn(f"this note may be out of date: {'; '.join(note.stale)}")


@command("edit")
@ref_argument
@click.option("--append", metavar="TEXT|-", help="Add this at the end.")
@click.option("--replace", nargs=2, metavar="OLD NEW", help="Replace the one place that reads OLD.")
@click.option("--body", metavar="TEXT|-", help="Replace everything after the frontmatter.")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a frontmatter key."
)
@click.option("--unset", multiple=True, metavar="KEY", help="Remove a frontmatter key.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Add a tag.")
@relation_options
@click.option("--confirm", is_flag=True, help="It still holds for its files as they are now.")
@click.option("--search", "-s", is_flag=True, help="REF is a query: open its best hit.")
@if_hash_option
def edit(
    app: App,
    as_json: bool,
    ref: str,
    append: str | None,
    replace: tuple[str, str] | None,
    body: str | None,
    settings: tuple[str, ...],
    unset: tuple[str, ...],
    tags: tuple[str, ...],
    files: tuple[str, ...],
    supersedes: tuple[str, ...],
    ttl: str | None,
    confirm: bool,
    search: bool,
    if_hash: str | None,
) -> None:
    """Change a note, and nothing else in it. With no option, open it in $EDITOR.

    REF may be PATH:LINE, as `search` prints it.

    \b
    Example:
      mdmem edit "Staging port" --append "Behind the VPN." --set status=current
    """
    values = _frontmatter_changes(settings, unset)
    ref, line = _best_hit(app.vault(), ref) if search else _with_line(ref)
    if append is not None:
        append = app.text(append)
    if body is not None:
        body = app.text(body)
    has_text = any(text is not None for text in (append, body, ttl))
    if has_text or any((replace, values, tags, files, supersedes, confirm)):
        if search:
            raise click.UsageError("--search only opens a note; name the note to change it")
        note = app.vault().edit(
            ref,
            append=append,
            replace=replace,
            body=body,
            set=values,
            tags=tags,
            files=files,
            supersedes=supersedes,
            ttl=ttl,
            confirm=confirm,
            if_hash=if_hash,
        )
    else:
        note = in_editor(app.vault(), ref, if_hash, line)
    verb = "Edited" if note.changed else "No change to"
    report(note, as_json, lambda _: [saved_line(verb, note)])


def _with_line(ref: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(.+?\.(?:md|markdown)):(\d{1,9})(?:[-:].*)?", ref, re.I)
    if not found:
        return ref, None
    return found[1], int(found[2])


def _best_hit(vault: Vault, query: str) -> tuple[str, int | None]:
    hits = vault.search(query, source=VAULTS)
    if not (hit := next((each for each in hits if each.type != "attachment"), None)):
        raise MdmemError("not_found", "no note matches that", "try other words")
    return f"./{hit.path}", hit.line


def _frontmatter_changes(
    settings: tuple[str, ...], unset: tuple[str, ...]
) -> dict[str, object] | None:
    if not settings and not unset:
        return None
    from mdmem.notes.splice import typed_value

    values: dict[str, object] = dict.fromkeys(unset)
    for key, text in pairs(settings, "--set"):
        values[key] = typed_value(key, text)
    return values


def in_editor(
    vault: Vault, ref: str, if_hash: str | None = None, line: int | None = None
) -> SaveResult:
    from dataclasses import replace

    from mdmem.clients.editors import named_editor, open_in_editor

    if vault.caller.agent:
        raise forbidden("open a note in an editor", "give an option such as --append")
    if not sys.stdin.isatty() and not named_editor():
        raise click.UsageError(
            "there is no terminal and no $EDITOR; give an option such as --append"
        )
    # An empty edit commits the note as it stands: once before the editor, and once after.
    before = vault.edit(ref, if_hash=if_hash)
    open_in_editor(vault.file_of(before.path), line)
    after = vault.edit(before.path)
    return replace(after, changed=after.hash != before.hash)


def _moved_lines(note: MoveResult | FilesMoved) -> Iterator[str]:
    yield f"Moved to {path(note.path)}"
    for other in note.repaired:
        yield f"{dim('Repaired links in')} {path(other)}"


@command("mv")
@ref_argument
@click.argument("target", metavar="PATH")
def move(app: App, as_json: bool, ref: str, target: str) -> None:
    """Rename or move a note, an attachment or a folder, and repair the links to it.

    \b
    Example:
      mdmem mv "Staging port" infra/
    """
    vault = app.vault()
    if app.server or vault.caller.agent:
        report(vault.move(ref, target), as_json, _moved_lines)
        return
    file = vault.file_of(ref)
    # A note goes before the folder of the same name, unless a slash is typed.
    is_folder = os.path.isdir(file) and (
        ref.endswith(("/", os.sep)) or not os.path.isfile(f"{file}.md")
    )
    is_attachment = os.path.isfile(file) and not is_note(ref)
    if is_folder or is_attachment:
        report(vault.move_files(ref, target), as_json, _moved_lines)
    else:
        report(vault.move(ref, target), as_json, _moved_lines)


@command("rm")
@click.argument("refs", nargs=-1, required=True, metavar="REF...", shell_complete=complete_ref)
def remove(app: App, as_json: bool, refs: tuple[str, ...]) -> None:
    """Remove notes. `mdmem restore` brings one back.

    \b
    Example:
      mdmem rm global/staging-port.md
    """
    result = app.vault().remove(refs)
    report(result, as_json, lambda _: [f"Removed {path(each)}" for each in result.paths])


COMMANDS = [add, show, edit, move, remove]
