"""Commands that read and write single notes."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.choices import SCOPES
from mdmem.base.errors import MdmemError
from mdmem.base.printing import counted
from mdmem.cli.app import App, F, command, complete_ref, pairs, project_option
from mdmem.cli.output import dim, local_time, path, print_json, report, safe, strong, warn

STATED = ("agent", "branch", "forget_after", "source")

ref_argument = click.argument("ref", shell_complete=complete_ref)


def tie_options(function: F) -> F:
    options = [
        click.option(
            "--file",
            "files",
            multiple=True,
            metavar="FILE",
            help="Code that it is about; repeat for more.",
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


@command("add")
@click.argument("title")
@click.argument("text", default="")
@click.option("--type", default="note", metavar="TYPE", help="Such as fact, decision or pattern.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag; repeat for more.")
@click.option("--path", metavar="PATH", help="The file or folder to write.")
@click.option(
    "--scope",
    type=click.Choice(SCOPES),
    help="In a repository, project is the default.",
)
@tie_options
@project_option
def add(app: App, as_json: bool, text: str, **options: Any) -> None:
    """Write a new note. TEXT may be - for standard input.

    \b
    Example:
      mdmem add "Staging port" "Staging listens on 8443." --tag infra
    """

    def render(note: Any) -> Iterator[str]:
        yield f"{'Added' if note['changed'] else 'Already saved as'} {path(note['path'])}"
        for other in note["similar"]:
            yield f"{dim('Similar:')} {path(other['path'])}  {safe(other['title'])}"

    report(app.call("add", text=app.text(text), **options), as_json, render)


@command("show")
@ref_argument
@click.option("--section", metavar="HEADING", help="Only this section.")
@click.option("--lines", metavar="A:B", help="Only these lines of the file.")
@click.option("--at", metavar="REV", help="As it was in this commit, or on this date.")
@project_option
def show(app: App, as_json: bool, **options: Any) -> None:
    """Print a note. REF is its path, id, title, alias or [[wikilink]].

    \b
    Example:
      mdmem show "Staging port"
    """
    note = app.call("read", **options)
    if as_json:
        print_json(note)
        return
    if not (options["section"] or options["lines"]):
        facts = [
            note["type"],
            (note["created"] or "")[:10],
            " ".join(f"#{t}" for t in note["tags"]),
            *(f"{key} {note['meta'][key]}" for key in STATED if note["meta"].get(key)),
            note["reads"]
            and f"read {counted(note['reads'], 'time')}, last {local_time(note['last_read'])}",
        ]
        about = dim("  ".join(filter(None, facts)))
        click.echo(f"{strong(note['title'])}\n{path(note['path'])}  {about}\n")
    click.echo(safe(note["body"]).rstrip("\n"))
    if note["superseded_by"]:
        warn(f"this note is superseded by {', '.join(note['superseded_by'])}")
    elif note["inactive"]:
        warn(f"this note is {note['inactive']}")
    if note["stale"]:
        warn(f"this note may be out of date: {'; '.join(note['stale'])}")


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
@tie_options
@click.option(
    "--confirm", is_flag=True, default=None, help="It still holds for its files as they are now."
)
@click.option("--if-hash", metavar="HASH", help="Only if the note still has this hash.")
def edit(
    app: App,
    as_json: bool,
    ref: str,
    if_hash: str | None,
    settings: tuple[str, ...],
    unset: tuple[str, ...],
    **change: Any,
) -> None:
    """Change a note, and nothing else in it. With no option, open it in $EDITOR.

    \b
    Example:
      mdmem edit "Staging port" --append "Behind the VPN." --set status=current
    """
    if settings or unset:
        from mdmem.notes.splice import typed_value

        values = {key: typed_value(key, text) for key, text in pairs(settings, "--set")}
        change["set"] = dict.fromkeys(unset) | values
    change |= {name: app.text(change[name]) for name in ("append", "body")}
    if any(value not in (None, ()) for value in change.values()):
        note = app.call("edit", ref=ref, if_hash=if_hash, **change)
    else:
        note = _in_editor(app, ref, if_hash)
    verb = "Edited" if note["changed"] else "No change to"
    report(note, as_json, lambda _: [f"{verb} {path(note['path'])}"])


def _in_editor(app: App, ref: str, if_hash: str | None) -> dict[str, Any]:
    import os

    if not sys.stdin.isatty() and not (os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise click.UsageError(
            "there is no terminal and no $EDITOR; give an option such as --append"
        )
    # An empty edit commits the note as it stands: once before the editor, and once after.
    before = app.call("edit", ref=ref, if_hash=if_hash)
    try:
        click.edit(filename=str(app.place.root / before["path"]))
    except click.ClickException as error:
        raise MdmemError("editor", error.message, "check $EDITOR") from None
    after = app.call("edit", ref=before["path"])
    return after | {"changed": after["hash"] != before["hash"]}


@command("mv")
@ref_argument
@click.argument("target", metavar="PATH")
def move(app: App, as_json: bool, ref: str, target: str) -> None:
    """Rename a note or move it into a folder, and repair the links to it.

    \b
    Example:
      mdmem mv "Staging port" infra/
    """

    def render(note: Any) -> Iterator[str]:
        yield f"Moved to {path(note['path'])}"
        yield from (f"{dim('Repaired links in')} {path(other)}" for other in note["repaired"])

    report(app.call("move", ref=ref, path=target), as_json, render)


@command("rm")
@click.argument("refs", nargs=-1, required=True, metavar="REF...", shell_complete=complete_ref)
def remove(app: App, as_json: bool, refs: tuple[str, ...]) -> None:
    """Remove notes. `mdmem restore` brings one back.

    \b
    Example:
      mdmem rm global/staging-port.md
    """
    report(
        app.call("remove", refs=refs), as_json, lambda r: (f"Removed {path(p)}" for p in r["paths"])
    )


COMMANDS = [add, show, edit, move, remove]
