"""The `search` command."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import DEFAULT_BUFFER_SIZE
from typing import TYPE_CHECKING, TextIO

import click

from mdmem.api.codec import to_json
from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import filter_options
from mdmem.cli.output import (
    caution,
    dim,
    echo,
    origin,
    path,
    print_json,
    report,
    safe,
    strong,
    terminal_width,
    warn,
)
from mdmem.cli.vimgrep import format_option, print_places
from mdmem.config.choices import EXPANSIONS
from mdmem.config.settings import SEARCH_MODES
from mdmem.errors import MdmemError

if TYPE_CHECKING:
    from mdmem.results.search import Hit, Hits
    from mdmem.search.filters import Filters


_HIGHLIGHT = click.style(r"\g<0>", fg="yellow")


def _wrapped(lines: list[str], width: int) -> Iterator[str]:
    """Wrap prose. Code and the rows of tables stay as they are, to be copied."""
    in_code = False
    for line in lines:
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if in_code or len(line) <= width or line.startswith(("|", "    ", "\t")):
            yield line
        else:
            yield from textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)


def _hit_lines(hit: Hit, highlighted: re.Pattern[str], width: int) -> Iterator[str]:
    first, last = hit.lines
    span = f"{first}-{last}" if hit.text else hit.line
    headings = "".join(f" › {text}" for text in hit.headings if text != hit.title)
    about = dim(f"{headings}  ~{hit.tokens:,} tokens") + origin(hit)
    if hit.inactive:
        about += caution(f"  {hit.inactive}")
    yield f"{path(hit.path)}{dim(f':{span}')}  {strong(hit.title)}{about}"
    lines = safe(hit.text or hit.snippet).splitlines()
    for line in _wrapped(lines, min(width, 110) - 4) if width > 20 and not hit.text else lines:
        yield line and "    " + highlighted.sub(_HIGHLIGHT, line)
    if hit.stale:
        yield "    " + caution(f"May be out of date: {'; '.join(hit.stale)}")
    if hit.signals:
        shares = " + ".join(f"{name} {share:.2f}" for name, share in hit.signals.items())
        yield "    " + dim(f"score {hit.score:.2f} = {shares}")


def _search_lines(hits: Hits, query: str) -> Iterator[str]:
    words = sorted(set(re.findall(r"\w{3,}", query)), key=len, reverse=True)[:20]
    highlighted = re.compile(r"\b(?:" + "|".join(words or ["$^"]) + r")\w*", re.I)
    width = terminal_width()
    for hit in hits:
        yield from _hit_lines(hit, highlighted, width)
    for other in hits.linked:
        source = dim(f"from {other.source}")
        yield f"{dim('Linked:')} {path(other.path)}  {safe(other.title)}  {source}"
    for typed, meant in hits.corrections.items():
        echo(f"No note has {safe(typed)}, so {safe(meant)} was also searched.", err=True)
    for each in (each for each in hits.operators if each.startswith("-") and ":" not in each):
        echo(f"Notes with {safe(each[1:])} are left out. In quotes, it is searched for.", err=True)
    if not hits:
        echo("No notes match.", err=True)
    elif hits.weak:
        echo("No strong match; these are only the closest notes.", err=True)


def _place(hit: Hit) -> tuple[str, int, str]:
    """An attachment's line is one of its text, and not of its file."""
    where = f"{hit.title}, page {hit.page}" if hit.page else hit.title
    return hit.path, 1 if hit.type == "attachment" else hit.line, f"{where}: {hit.line_text}"


@command("search", takes_dashes=True)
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
@format_option
@filter_options
def search(
    app: App,
    as_json: bool,
    words: tuple[str, ...],
    mode: str | None,
    limit: int | None,
    rerank: bool | None,
    expand: str | None,
    explain: bool,
    batch: TextIO | None,
    is_vimgrep: bool,
    filters: Filters,
    project: str | None,
    every_project: bool,
) -> None:
    """Find notes by their words and their meaning.

    A query may have "an exact phrase", start*, -word, tag:infra, type:decision and path:work/.

    \b
    Example:
      mdmem search "which port does staging use" --tag infra
    """
    if bool(words) == bool(batch):
        raise click.UsageError("give either a QUERY or --batch FILE")
    vault = app.vault(project, every=every_project)

    def find(query: str) -> Hits:
        return vault.search(
            query, mode=mode, limit=limit, rerank=rerank, explain=explain, expand=expand, **filters
        )

    if batch:
        _search_batch(_read_lines(batch, app.settings.limits_query), find, as_json)
    elif is_vimgrep and not as_json:
        hits = find(" ".join(words))
        print_places(app, map(_place, hits))
        for warning in hits.warnings:
            warn(warning)
    else:
        query = " ".join(words)
        report(find(query), as_json, lambda hits: _search_lines(hits, query))


def _read_lines(stream: TextIO, limit: int) -> Iterator[str]:
    """Yield each line. Of one past the limit, enough is kept for it to be refused."""
    read = partial(stream.readline, max(2 * limit, DEFAULT_BUFFER_SIZE))
    for line in iter(read, ""):
        yield line
        while line and not line.endswith("\n"):
            line = read()


def _search_batch(lines: Iterable[str], find: Callable[[str], Hits], as_json: bool) -> None:
    """Every line gets a result, blank ones too, so that the two can be read side by side."""
    failed = False
    for line in lines:
        try:
            _search_batch_line(line.strip(), find, as_json)
        except MdmemError as error:
            if error.code not in ("limit", "encoding"):
                raise
            failed = True
            if as_json:
                print_json({"error": error.to_json()})
            else:
                warn(str(error))
    if failed:
        sys.exit(1)


def _search_batch_line(query: str, find: Callable[[str], Hits], as_json: bool) -> None:
    if "\0" in query or "\ufffd" in query:
        raise MdmemError("encoding", "that line is not UTF-8 text", "save the file as UTF-8")
    hits = find(query)
    if as_json:
        print_json({"query": query, **to_json(hits)})
    elif query:
        report(hits, as_json, lambda _: [strong(f"» {query}"), *_search_lines(hits, query)])


COMMANDS = [search]
