"""The command that checks a whole installation."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import report, safe

if TYPE_CHECKING:
    from mdmem.doctor.check import Check

_MARKS = {"ok": ("ok", "green"), "warning": ("look", "yellow"), "failed": ("FAIL", "red")}


class DoctorResult(NamedTuple):
    ok: bool
    checks: list[Check]


def _check_lines(result: DoctorResult) -> Iterator[str]:
    for check in result.checks:
        word, colour = _MARKS[check.state]
        mark = click.style(word.ljust(5), fg=colour)
        yield f"{mark}{check.name.ljust(15)}{safe(check.detail)}"
        if check.fix:
            yield f"{' ' * 20}Fix: {safe(check.fix)}"


@command("doctor")
def doctor(app: App, as_json: bool) -> None:
    """Check git, the remote, the model, the index, the daemon and each agent, and name the fixes.

    \b
    Example:
      mdmem doctor
    """
    app.require_owner("examine the whole vault")
    from mdmem.doctor.check import FAILED
    from mdmem.doctor.checks import examine

    checks = examine(app.named, app.server, app.caller)
    healthy = all(check.state != FAILED for check in checks)
    report(DoctorResult(healthy, checks), as_json, _check_lines)
    sys.exit(0 if healthy else 1)


COMMANDS = [doctor]
