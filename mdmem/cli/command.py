"""Declaring a command, which may take text that starts with a dash."""

import re
from collections.abc import Callable
from typing import Any

import click

_DASHED_TEXT = re.compile(r"-[^=]*\s")
_DASHED_WORD = re.compile(rf"{_DASHED_TEXT.pattern}|-[^\W\d_]{{2}}")
_SHIELD = "\0"


class Command(click.Command):
    """It takes `- a list item` or `-r failed` as text: no option has a space in its name."""

    takes_dashes = False
    """It also takes `-word` as text."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        pattern = _DASHED_WORD if self.takes_dashes else _DASHED_TEXT
        shielded = [_SHIELD + arg if pattern.match(arg) else arg for arg in args]
        try:
            rest = super().parse_args(ctx, shielded)
        except click.NoSuchOption as error:
            if error.option_name in ("--vault", "--cwd", "--team"):
                raise click.UsageError(
                    f"{error.option_name} goes before the command", ctx
                ) from None
            hint = "If it is text, put -- before it."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


def _unshielded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value.removeprefix(_SHIELD) if isinstance(value, str) else value


def command(
    name: str, *, reports: bool = True, takes_dashes: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Declare a command that takes the `App` first, and `as_json` if it reports."""

    def make(function: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=Command)(click.pass_obj(function))
        made.takes_dashes = takes_dashes
        if reports:
            made.params.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print JSON.")
            )
        return made

    return make
