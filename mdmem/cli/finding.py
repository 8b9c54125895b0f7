"""Commands that search and list."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from functools import partial
from io import DEFAULT_BUFFER_SIZE
from typing import Any, TextIO

import click

from mdmem.base.choices import EXPANSIONS
from mdmem.base.errors import MdmemError
from mdmem.base.settings import SEARCH_MODES
from mdmem.cli.app import App, command, filter_options, filters_from
from mdmem.cli.output import caution, dim, path, print_json, report, safe, strong, warn

LISTED_ON_A_TERMINAL = 200


def _hit_lines(result: dict[str, Any], query: str) -> Iterator[str]:
    words = sorted(set(re.findall(r"\w{3,}", query)), key=len, reverse=True)[:20]
    typed = re.compile(r"\b(?:" + "|".join(words or ["$^"]) + r")\w*", re.I)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    for hit in result["hits"]:
        inner = "".join(f" › {text}" for text in hit["headings"] if text != hit["title"])
        place = "{}-{}".format(*hit["lines"]) if hit["text"] else hit["line"]
        about = dim(f"{inner}  ~{hit['tokens']:,} tokens")
        about += caution(f"  {hit['inactive']}") if hit["inactive"] else ""
        yield f"{path(hit['path'])}{dim(f':{place}')}  {strong(hit['title'])}{about}"
        lines = safe(hit["text"] or hit["snippet"]).splitlines()
        if width > 20 and not hit["text"]:
            lines = textwrap.wrap("".join(lines), min(width, 110) - 4)
        for line in lines:
            yield "    " + typed.sub(lambda word: click.style(word[0], fg="yellow"), line)
        if hit["stale"]:
            yield "    " + caution(f"May be out of date: {'; '.join(hit['stale'])}")
        if hit["signals"]:
            shares = " + ".join(f"{name} {share:.2f}" for name, share in hit["signals"].items())
            yield "    " + dim(f"score {hit['score']:.2f} = {shares}")
    for other in result["linked"]:
        source = dim(f"from {other['source']}")
        yield f"{dim('Linked:')} {path(other['path'])}  {safe(other['title'])}  {source}"
    for typed_word, meant in result["corrections"].items():
        click.echo(f"No note has {safe(typed_word)}, so {safe(meant)} was also searched.", err=True)
    if not result["hits"]:
        click.echo("No notes match.", err=True)
    elif result["weak"]:
        click.echo("No strong match; these are only the closest notes.", err=True)


@command("search")
@click.argument("words", nargs=-1, metavar="QUERY")
@click.option("--mode", type=click.Choice(SEARCH_MODES), help="By words, by meaning, or both.")
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="How many hits (10).")
@click.option(
    "--rerank/--no-rerank", default=None, help="Order the best again with a slower model."
)
@click.option(
    "--expand",
    type=click.Choice(EXPANSIONS),
    help="Print this much around each hit.",
)
@click.option("--explain", is_flag=True, help="Show each signal's share of the score.")
@click.option(
    "--batch",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Read a query from each line; - is stdin.",
)
@filter_options
def search(
    app: App, as_json: bool, words: tuple[str, ...], batch: TextIO | None, **options: Any
) -> None:
    """Find notes by their words and their meaning. Only "exact phrase" is syntax.

    \b
    Example:
      mdmem search "which port does staging use" --tag infra
    """
    if bool(words) == bool(batch):
        raise click.UsageError("give either a QUERY or --batch FILE")
    options = filters_from(options)
    if batch:
        _search_batch(app, batch, as_json, options)
    else:
        query = " ".join(words)
        report(app.call("search", query=query, **options), as_json, lambda r: _hit_lines(r, query))


def _lines(stream: TextIO, limit: int) -> Iterator[str]:
    """Of a line past the limit, enough is kept for it to be refused."""
    read = partial(stream.readline, max(2 * limit, DEFAULT_BUFFER_SIZE))
    for line in iter(read, ""):
        yield line
        while line and not line.endswith("\n"):
            line = read()


def _search_batch(app: App, batch: TextIO, as_json: bool, options: dict[str, Any]) -> None:
    """Every line gets a result, blank ones too, so that the two can be read side by side."""
    failed = False
    for line in _lines(batch, app.settings.limits_query):
        query = line.strip()
        try:
            if "\0" in query or "\ufffd" in query:
                raise MdmemError(
                    "encoding", "that line is not UTF-8 text", "save the file as UTF-8"
                )
            result = {"query": query, **app.call("search", query=query, **options)}
        except MdmemError as error:
            if error.code not in ("limit", "encoding"):
                raise
            failed = True
            print_json({"error": error.to_json()}) if as_json else warn(str(error))
            continue
        if query or as_json:
            report(
                result, as_json, lambda r: [strong(f"» {r['query']}"), *_hit_lines(r, r["query"])]
            )
    if failed:
        sys.exit(1)


@command("ls")
@click.argument("prefix", required=False)
@click.option(
    "--sort",
    "order",
    type=click.Choice(["path", "created", "updated"]),
    default="path",
    help="Dates list the newest first.",
)
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="How many notes.")
@filter_options
def ls(app: App, as_json: bool, prefix: str | None, **options: Any) -> None:
    """List notes, in a folder or by a filter.

    \b
    Example:
      mdmem ls --type decision --since 2026-01-01
    """
    if prefix and options["under"]:
        raise click.UsageError("give either PREFIX or --under")
    result = app.call("notes", **filters_from(options) | {"under": prefix or options["under"]})

    def render(result: Any) -> Iterator[str]:
        every = result["notes"]
        notes = (
            every[:LISTED_ON_A_TERMINAL] if sys.stdout.isatty() and not options["limit"] else every
        )
        width = min(max((len(note["path"]) for note in notes), default=0), 50)
        for note in notes:
            kind = "" if note["type"] == "note" else "  " + dim(note["type"])
            yield f"{path(note['path'].ljust(width))}  {safe(note['title'])}{kind}"
        if len(notes) < len(every):
            yield dim(f"… and {len(every) - len(notes):,} more; narrow the list, or use --limit")
        elif not notes:
            click.echo("No notes match.", err=True)

    report(result, as_json, render)


@command("tags")
@filter_options
def tags(app: App, as_json: bool, **options: Any) -> None:
    """List tags, with how many notes have each.

    \b
    Example:
      mdmem tags --under global
    """
    result = app.call("tags", **filters_from(options))
    report(
        result,
        as_json,
        lambda r: (f"{each['count']:>5}  {safe(each['tag'])}" for each in r["tags"]),
    )


COMMANDS = [search, ls, tags]
