"""Results go to standard output; warnings and progress go to standard error."""

import itertools
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime
from typing import Any

import click

from mdmem.base.printing import safe as safe


def path(text: str) -> str:
    return click.style(safe(text), fg="cyan")


def strong(text: object) -> str:
    return click.style(safe(text), bold=True)


def dim(text: object) -> str:
    return click.style(safe(text), dim=True)


def caution(text: object) -> str:
    return click.style(safe(text), fg="yellow")


def local_time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


def warn(text: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow', bold=True)} {safe(text)}", err=True)


def as_json_value(result: object) -> dict[str, Any]:
    """Of a call that was made in this process."""
    from mdmem.base.plain import to_json

    return dict(to_json(result))


def print_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace"))


def report(result: dict[str, Any], as_json: bool, render: Callable[[Any], Iterable[str]]) -> None:
    if as_json:
        print_json(result)
        return
    if lines := list(render(result)):
        click.echo("\n".join(lines))
    for warning in result.get("warnings", ()):
        warn(warning)


class ProgressBars(ExitStack):
    """A bar for each stage of a long job, on a terminal. A total of 0 is unknown."""

    stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if stage != self.stage:
            self.close()
            label = {"notes": "Reading notes", "vectors": "Embedding"}.get(stage, "Reading").ljust(
                13
            )
            endless = None if total else itertools.count()
            bar: Any = click.progressbar(
                endless, total or None, label, file=sys.stderr, show_pos=True
            )
            self.stage, self.bar = stage, self.enter_context(bar)
        self.bar.update(done - self.bar.pos)
