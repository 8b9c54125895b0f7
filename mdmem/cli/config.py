"""The `config` commands."""

import json
from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.settings import RULES, known
from mdmem.cli.app import App, command
from mdmem.cli.output import dim, report, safe, strong

key_argument = click.argument(
    "key", shell_complete=lambda _, __, typed: [k for k in RULES if k.startswith(typed)]
)
shared_option = click.option("--shared", is_flag=True, help="In the vault, for every machine.")


def _settings(app: App) -> list[dict[str, Any]]:
    with app.vault() as vault:
        return [vars(setting) for setting in vault.settings()]


def _shown(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _line(setting: dict[str, Any]) -> str:
    source = "" if setting["source"] == "default" else dim(f"  (from {setting['source']})")
    return f"{strong(setting['key'])} = {safe(_shown(setting['value']))}{source}"


def _one(app: App, key: str) -> dict[str, Any]:
    return next(setting for setting in _settings(app) if setting["key"] == known(key))


@click.group("config", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def config(ctx: click.Context, as_json: bool) -> None:
    """List the settings, and where each value comes from.

    \b
    Example:
      mdmem config set sync.interval 30
    """

    def render(result: Any) -> Iterator[str]:
        yield from map(_line, result["settings"])
        yield dim(f"\nYour settings file: {result['file']}")

    if ctx.invoked_subcommand is None:
        app = ctx.obj
        result = {"settings": _settings(app), "file": str(app.place.home.config_file)}
        report(result | {"warnings": app.settings.warnings}, as_json, render)


@command("get")
@key_argument
def get(app: App, as_json: bool, key: str) -> None:
    """Print one setting's value.

    \b
    Example:
      mdmem config get sync.interval
    """
    report(_one(app, key), as_json, lambda setting: [safe(_shown(setting["value"]))])


def _change(app: App, as_json: bool, key: str, value: str | None, **how: bool) -> None:
    with app.vault() as vault:
        warnings = vault.configure(key, value, **how)
    report(_one(app, key) | {"warnings": warnings}, as_json, lambda setting: [_line(setting)])


@command("set")
@key_argument
@click.argument("value")
@shared_option
@click.option("--add", is_flag=True, help="Add to a list, instead of replacing it.")
def set_(app: App, as_json: bool, key: str, value: str, **how: bool) -> None:
    """Change a setting. A list has commas between its items.

    \b
    Example:
      mdmem config set agents.hide diary/,health/ --add --shared
    """
    _change(app, as_json, key, value, **how)


@command("unset")
@key_argument
@shared_option
def unset(app: App, as_json: bool, key: str, shared: bool) -> None:
    """Remove a setting, so that its default applies.

    \b
    Example:
      mdmem config unset sync.interval
    """
    _change(app, as_json, key, None, shared=shared)


for _subcommand in (get, set_, unset):
    config.add_command(_subcommand)

COMMANDS = [config]
