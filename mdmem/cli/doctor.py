"""The command that checks a whole installation."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from mdmem.cli.app import App, command
from mdmem.cli.output import report, safe

_MARKS = {"ok": ("ok", "green"), "warning": ("look", "yellow"), "failed": ("FAIL", "red")}


@command("doctor")
def doctor(app: App, as_json: bool) -> None:
    """Check git, the remote, the model, the index, the daemon and each agent, and name the fixes.

    \b
    Example:
      mdmem doctor
    """
    from mdmem.doctor.checks import examine

    def render(result: Any) -> Iterator[str]:
        for each in result["checks"]:
            word, colour = _MARKS[each["state"]]
            mark = click.style(word.ljust(5), fg=colour)
            yield f"{mark}{each['name'].ljust(15)}{safe(each['detail'])}"
            yield from [f"{' ' * 20}Fix: {safe(each['fix'])}"] if each["fix"] else ()

    checks = examine(app.named, app.caller)
    healthy = all(each.state != "failed" for each in checks)
    report({"ok": healthy, "checks": [each._asdict() for each in checks]}, as_json, render)
    sys.exit(0 if healthy else 1)


COMMANDS = [doctor]
