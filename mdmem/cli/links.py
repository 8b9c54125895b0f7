"""The `links` command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypedDict

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import complete_ref
from mdmem.cli.output import dim, path, report, safe, strong
from mdmem.cli.vimgrep import format_option, print_places

if TYPE_CHECKING:
    from mdmem.results.links import LinkEnd, LooseEnds, NoteLinks


class ChosenLooseEnds(TypedDict, total=False):
    """A key is left out when only the other one was asked for."""

    broken: list[LinkEnd]
    orphans: list[str]


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    distinct = dict.fromkeys(lines)
    if distinct:
        yield strong(title)
    for line in distinct:
        yield f"  {line}"


def _note_line(note_path: str, title: str, remark: str) -> str:
    return f"{path(note_path)}  {safe(title)}  {dim(f'({remark})')}"


def _link_line(end: LinkEnd) -> str:
    if not end.path:
        return click.style(safe(end.target), fg="red") + dim(f"  broken, line {end.line}")
    lacking = f"; it has no #{safe(end.anchor)}" if end.lacks_anchor else ""
    return _note_line(end.path, end.title or "", end.kind + lacking)


def _links_lines(found: NoteLinks) -> Iterator[str]:
    further = [
        _note_line(each.path, each.title, f"{each.depth} links away")
        for each in found.neighbours
        if each.depth > 1
    ]
    related = [
        _note_line(each.path, each.title, ", ".join(each.shares[:3])) for each in found.related
    ]
    yield path(found.path)
    if not found.links and not found.backlinks:
        yield "It has no links, in or out."
    yield from _section("Links", map(_link_line, found.links))
    yield from _section("Backlinks", map(_link_line, found.backlinks))
    yield from _section("Further", further)
    yield from _section("Related", related)
    for label, names in (("Tags", found.tags), ("Files", found.files), ("Symbols", found.symbols)):
        if names:
            yield f"{strong(label)} {safe(', '.join(names))}"


def _broken_line(end: LinkEnd) -> str:
    return f"{path(end.path or '')}{dim(f':{end.line}')}  {safe(end.target)}"


def _loose_ends_lines(found: LooseEnds, *, broken: bool, orphans: bool) -> Iterator[str]:
    if broken:
        yield from _section("Broken links", map(_broken_line, found.broken))
    if orphans:
        yield from _section("Orphans", map(path, found.orphans))
    if broken and not found.broken:
        yield "No broken links."
    if orphans and not found.orphans:
        yield "No orphans."


def _report_loose_ends(found: LooseEnds, as_json: bool, *, broken: bool, orphans: bool) -> None:
    chosen = ChosenLooseEnds()
    if broken:
        chosen["broken"] = found.broken
    if orphans:
        chosen["orphans"] = found.orphans
    report(chosen, as_json, lambda _: _loose_ends_lines(found, broken=broken, orphans=orphans))


def _places(
    app: App, ref: str | None, *, broken: bool, orphans: bool
) -> Iterator[tuple[str, int, str]]:
    """Yield where a note is linked from, or else the vault's loose ends."""
    if ref:
        for end in app.vault().links(ref, related=False).backlinks:
            yield end.path or "", end.line, f"links to {end.target}"
        return
    found = app.vault().loose_ends()
    if broken:
        yield from ((e.path or "", e.line, f"broken link to {e.target}") for e in found.broken)
    if orphans:
        yield from ((orphan, 1, "no link in or out") for orphan in found.orphans)


@command("links")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option(
    "--depth", type=click.IntRange(1), default=1, metavar="N", help="Follow links this far."
)
@click.option("--broken", is_flag=True, help="Only the vault's broken links.")
@click.option("--orphans", is_flag=True, help="Only the notes with no link in or out.")
@format_option
def links(
    app: App,
    as_json: bool,
    ref: str | None,
    depth: int,
    broken: bool,
    orphans: bool,
    is_vimgrep: bool,
) -> None:
    """Show a note's links, backlinks and related notes; with no REF, broken links and orphans.

    \b
    Example:
      mdmem links "Staging port" --depth 2
    """
    if ref and (broken or orphans):
        raise click.UsageError("--broken and --orphans are about the whole vault; give no REF")
    if is_vimgrep and not as_json:
        print_places(app, _places(app, ref, broken=broken or not orphans, orphans=orphans))
    elif ref:
        report(app.vault().links(ref, depth=depth), as_json, _links_lines)
    elif broken or orphans:
        _report_loose_ends(app.vault().loose_ends(), as_json, broken=broken, orphans=orphans)
    else:
        _report_loose_ends(app.vault().loose_ends(), as_json, broken=True, orphans=True)


COMMANDS = [links]
