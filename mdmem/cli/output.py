"""Results go to standard output; warnings and progress go to standard error."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mdmem.api.codec import to_json
from mdmem.text import safe as safe

if TYPE_CHECKING:
    from mdmem.results.changes import SaveResult
    from mdmem.results.listing import Problem, Sourced
    from mdmem.results.sync import Skipped

R = TypeVar("R")
Output = list[tuple[bool, str]]
"""What was printed, each piece with whether it went to standard error."""

DIFF_COLOURS = {"-": "red", "+": "green"}
_STAGE_LABELS = {"notes": "Reading notes", "vectors": "Embedding", "attachments": "Attachments"}


def path(text: str) -> str:
    return click.style(safe(text), fg="cyan")


def strong(text: object) -> str:
    return click.style(safe(text), bold=True)


def dim(text: object) -> str:
    return click.style(safe(text), dim=True)


def caution(text: object) -> str:
    return click.style(safe(text), fg="yellow")


def origin(note: Sourced) -> str:
    """Return who shared a team's note, to go at the end of its line."""
    by = dim(f"  by {note.author}") if note.author else ""
    return by + (caution("  not approved") if note.unapproved else "")


def local_time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


def saved_line(verb: str, note: SaveResult) -> str:
    """Return the line that reports a change, which may only have been proposed."""
    if note.proposed:
        return f"Proposed a change to {path(note.path)}"
    return f"{verb} {path(note.path)}"


def problem_lines(problems: Sequence[Problem | Skipped], limit: int, advice: str) -> Iterator[str]:
    """Yield the first `limit` paths with their reasons, then a count of the rest."""
    for problem in problems[:limit]:
        yield f"{problem.path}: {problem.reason}"
    if len(problems) > limit:
        yield f"and {len(problems) - limit:,} more; {advice}"


class Terminal:
    """Where this process prints."""

    def __init__(self) -> None:
        self.warnings: set[str] = set()

    def print(self, text: str, *, err: bool) -> None:
        click.echo(text, err=err)

    def width(self) -> int:
        """Return the number of columns, or 0 if the output is no terminal."""
        import shutil

        return shutil.get_terminal_size().columns if sys.stdout.isatty() else 0


class Recording(Terminal):
    """What a command prints inside the daemon, kept for the terminal of its caller."""

    def __init__(self, are_terminals: Sequence[bool], width: int) -> None:
        """`are_terminals` tells of the caller's standard output and standard error."""
        super().__init__()
        self._coloured = are_terminals
        self._width = width
        self.output: Output = []

    def print(self, text: str, *, err: bool) -> None:
        self.output.append((err, (text if self._coloured[err] else click.unstyle(text)) + "\n"))

    def width(self) -> int:
        return self._width

    @contextmanager
    def active(self, *, colour: bool) -> Iterator[None]:
        if not colour:
            self._coloured = (False, False)
        token = _terminal.set(self)
        try:
            yield
        finally:
            _terminal.reset(token)


_OWN_TERMINAL = Terminal()
_terminal = ContextVar("terminal", default=_OWN_TERMINAL)


def echo(text: str, *, err: bool = False) -> None:
    """Print a line. A command that may run inside the daemon prints through this alone."""
    _terminal.get().print(text, err=err)


def terminal_width() -> int:
    return _terminal.get().width()


def warn(text: str) -> None:
    """Print a warning, unless this command has printed it already."""
    printed = _terminal.get().warnings
    if text not in printed:
        printed.add(text)
        echo(f"{click.style('warning:', fg='yellow', bold=True)} {safe(text)}", err=True)


def print_json(result: object) -> None:
    echo(json.dumps(to_json(result), ensure_ascii=False))


def report(result: R, as_json: bool, render: Callable[[R], Iterable[str]]) -> None:
    """Print a result as JSON, or as the lines of `render` followed by its `warnings`, if any."""
    if as_json:
        print_json(result)
        return
    if lines := list(render(result)):
        echo("\n".join(lines))
    for warning in getattr(result, "warnings", ()):
        warn(warning)


def report_list(
    key: str, items: list[R], as_json: bool, render: Callable[[list[R]], Iterable[str]]
) -> None:
    """Print a list of results. In JSON, it goes under `key`."""
    report({key: items}, as_json, lambda _: render(items))


class ProgressBars(ExitStack):
    """This shows a bar for each stage of a long job, on a terminal. A total of 0 is unknown."""

    stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if stage != self.stage:
            self.close()
            label = _STAGE_LABELS.get(stage, "Reading").ljust(13)
            endless = None if total else itertools.count()
            bar: Any = click.progressbar(
                endless, total or None, label, file=sys.stderr, show_pos=True
            )
            self.stage = stage
            self.bar = self.enter_context(bar)
        self.bar.update(done - self.bar.pos)
