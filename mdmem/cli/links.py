"""The `links` command."""

from collections.abc import Iterable, Iterator
from typing import Any

import click

from mdmem.cli.app import App, command, complete_ref
from mdmem.cli.output import dim, path, report, safe, strong


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if shown := list(dict.fromkeys(lines)):
        yield strong(title)
        yield from (f"  {line}" for line in shown)


def _link(end: dict[str, Any]) -> str:
    if not end["path"]:
        return click.style(safe(end["target"]), fg="red") + dim(f"  broken, line {end['line']}")
    return f"{path(end['path'])}  {safe(end['title'] or '')}  {dim('(' + end['kind'] + ')')}"


def _of_note(found: dict[str, Any]) -> Iterator[str]:
    def named(note: dict[str, Any], remark: str) -> str:
        return f"{path(note['path'])}  {safe(note['title'])}  {dim(f'({remark})')}"

    yield path(found["path"])
    if not found["links"] and not found["backlinks"]:
        yield "It has no links, in or out."
    yield from _section("Links", map(_link, found["links"]))
    yield from _section("Backlinks", map(_link, found["backlinks"]))
    further = (n for n in found["neighbours"] if n["depth"] > 1)
    yield from _section("Further", (named(n, f"{n['depth']} links away") for n in further))
    yield from _section("Related", (named(n, ", ".join(n["shares"][:3])) for n in found["related"]))
    for key in ("tags", "files", "symbols"):
        yield from (
            [f"{strong(key.capitalize())} {safe(', '.join(found[key]))}"] if found[key] else []
        )


def _of_vault(found: dict[str, Any]) -> Iterator[str]:
    broken = (
        f"{path(b['path'])}{dim(':' + str(b['line']))}  {safe(b['target'])}"
        for b in found.get("broken", ())
    )
    yield from _section("Broken links", broken)
    yield from _section("Orphans", map(path, found.get("orphans", ())))
    yield from (f"No {key.replace('broken', 'broken links')}." for key in found if not found[key])


@command("links")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option(
    "--depth", type=click.IntRange(1), default=1, metavar="N", help="Follow links this far."
)
@click.option("--broken", is_flag=True, help="Only the vault's broken links.")
@click.option("--orphans", is_flag=True, help="Only the notes with no link in or out.")
def links(app: App, as_json: bool, ref: str | None, depth: int, **only: bool) -> None:
    """Show a note's links, backlinks and related notes; with no REF, broken links and orphans.

    \b
    Example:
      mdmem links "Staging port" --depth 2
    """
    if ref and any(only.values()):
        raise click.UsageError("--broken and --orphans are about the whole vault; give no REF")
    if ref:
        report(app.call("links", ref=ref, depth=depth), as_json, _of_note)
    else:
        found = app.call("loose_ends")
        report(
            {key: found[key] for key in found if only[key] or not any(only.values())},
            as_json,
            _of_vault,
        )


COMMANDS = [links]
