"""The options and arguments that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mdmem.cli.app import App
from mdmem.errors import MdmemError

if TYPE_CHECKING:
    from mdmem.search.filters import Filters

F = TypeVar("F", bound=Callable[..., Any])


def complete_ref(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    chosen = ctx.find_root().params
    try:
        notes = App(chosen.get("vault"), chosen.get("cwd")).vault().notes()
    except (MdmemError, OSError):
        return []
    return [note.path for note in notes if note.path.startswith(typed)]


ref_argument = click.argument("ref", shell_complete=complete_ref)
if_hash_option = click.option(
    "--if-hash", metavar="HASH", help="Only if the note still has this hash."
)
project_option = click.option(
    "--project", metavar="NAME", help="This project, not the current folder's."
)
all_option = click.option("--all", "every_project", is_flag=True, help="Every project.")

_FILTER_OPTIONS = [
    click.option(
        "--type", multiple=True, metavar="TYPE", help="Only this type; repeat for any of several."
    ),
    click.option(
        "--tag",
        "tags",
        multiple=True,
        metavar="TAG",
        help="Only this tag; repeat for all of several.",
    ),
    click.option("--under", metavar="PREFIX", help="Only this folder, or paths that start so."),
    click.option(
        "--since", metavar="DATE", help="Only notes from this on: 2026-03-14, 7d, yesterday."
    ),
    click.option("--until", metavar="DATE", help="Only notes up to and including this."),
    click.option(
        "--where", multiple=True, metavar="KEY=VALUE", help="A frontmatter value, or 'KEY>VALUE'."
    ),
    click.option(
        "--source",
        multiple=True,
        metavar="NAME",
        help="Only personal, repo, team or one team's name; repeat for several.",
    ),
    project_option,
    all_option,
    click.option("--inactive", is_flag=True, help="Also superseded and expired notes."),
]


def filter_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the search filters. The command gets `filters`, `project` and `every_project`."""

    @wraps(function)
    def with_filters(
        app: App,
        *,
        type: tuple[str, ...],
        tags: tuple[str, ...],
        under: str | None,
        since: str | None,
        until: str | None,
        where: tuple[str, ...],
        source: tuple[str, ...],
        inactive: bool,
        **others: object,
    ) -> None:
        values: dict[str, list[str]] = {}
        for key, value in map(_condition, where):
            values.setdefault(key, []).append(value)
        filters: Filters = {
            "type": type,
            "tags": tags,
            "under": under,
            "since": since,
            "until": until,
            "where": values,
            "source": source,
            "inactive": inactive,
        }
        function(app, filters=filters, **others)

    decorated: Callable[..., None] = with_filters
    for option in reversed(_FILTER_OPTIONS):
        decorated = option(decorated)
    return decorated


def _condition(typed: str) -> tuple[str, str]:
    """Split `rating>6` into the key and `>6`, and `status=open` into the key and the value."""
    found = re.fullmatch(r"\s*([^<>=]*?[^<>=!\s])\s*(?:==?|(?=[<>]|!=))(.*)", typed, re.S)
    if not found or found[2] in ("<", ">", "<=", ">=", "!="):
        raise click.BadParameter(f"{typed!r} is not KEY=VALUE or KEY>VALUE", param_hint="--where")
    return found[1], found[2]


def pairs(values: tuple[str, ...], option: str) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE` that was given to `option`."""
    result = []
    for value in values:
        key, equals, text = value.partition("=")
        if not equals or not key.strip():
            raise click.BadParameter(f"{value!r} is not KEY=VALUE", param_hint=option)
        result.append((key.strip(), text))
    return result
