"""The `config` commands."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import dim, report, report_list, safe, strong
from mdmem.config.settings import RULES, known
from mdmem.remote.protocol import OWN_SETTINGS

if TYPE_CHECKING:
    from mdmem.results.settings import Setting, SettingChange

key_argument = click.argument(
    "key", shell_complete=lambda _, __, typed: [k for k in RULES if k.startswith(typed)]
)
shared_option = click.option(
    "--shared/--local",
    default=None,
    help="In the vault's file, for every machine, or in your own. "
    "By default, agents.hide and sync.local go to the vault's file and all else to your own.",
)


class SettingsResult(NamedTuple):
    settings: list[Setting]
    file: str
    warnings: Sequence[str]


class ChangedSetting(NamedTuple):
    key: str
    value: object
    source: str
    about: str
    warnings: Sequence[str]


def _settings(app: App) -> list[Setting]:
    with app.vault_to_set_up() as vault:
        return vault.settings()


def _setting(app: App, key: str) -> Setting:
    return next(setting for setting in _settings(app) if setting.key == known(key))


def _shown(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _setting_line(setting: Setting | ChangedSetting) -> str:
    source = "" if setting.source == "default" else dim(f"  (from {setting.source})")
    return f"{strong(setting.key)} = {safe(_shown(setting.value))}{source}"


def _settings_lines(result: SettingsResult) -> Iterator[str]:
    yield from map(_setting_line, result.settings)
    yield dim(f"\nYour settings file: {result.file}")


@click.group("config", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def config(ctx: click.Context, as_json: bool) -> None:
    """List the settings, and where each value comes from.

    \b
    Example:
      mdmem config set sync.interval 30
    """
    if ctx.invoked_subcommand is None:
        app: App = ctx.obj
        file = str(app.location.dirs.config_file)
        # The warnings quote the settings, which name what is hidden.
        warnings = () if app.caller.agent else app.settings.warnings
        result = SettingsResult(_settings(app), file, warnings)
        report(result, as_json, _settings_lines)


@command("get")
@key_argument
def get(app: App, as_json: bool, key: str) -> None:
    """Print one setting's value.

    \b
    Example:
      mdmem config get sync.interval
    """
    setting = _setting(app, key)
    report(setting, as_json, lambda _: [safe(_shown(setting.value))])


def _change(
    app: App, as_json: bool, key: str, value: str | None, *, shared: bool | None, add: bool
) -> None:
    if value is not None and key in RULES and not key.startswith(OWN_SETTINGS):
        app.require_own_vault()
    with app.vault_to_set_up() as vault:
        warnings = vault.configure(key, value, shared=shared, add=add)
    setting = _setting(app, key)
    result = ChangedSetting(setting.key, setting.value, setting.source, setting.about, warnings)
    report(result, as_json, lambda _: [_setting_line(result)])


@command("set")
@key_argument
@click.argument("value")
@shared_option
@click.option("--add", is_flag=True, help="Add to a list, instead of replacing it.")
def set_(app: App, as_json: bool, key: str, value: str, shared: bool | None, add: bool) -> None:
    """Change a setting. A list has commas between its items.

    \b
    Example:
      mdmem config set agents.hide diary/,health/ --add
    """
    if not value.strip() and RULES.get(key, {}).get("protects"):
        raise click.UsageError(f"the value is empty; `mdmem config unset {key}` clears the list")
    _change(app, as_json, key, value, shared=shared, add=add)


@command("unset")
@key_argument
@shared_option
def unset(app: App, as_json: bool, key: str, shared: bool | None) -> None:
    """Remove a setting, so that its default applies.

    \b
    Example:
      mdmem config unset sync.interval
    """
    _change(app, as_json, key, None, shared=shared, add=False)


def _lifted_lines(changes: list[SettingChange]) -> Iterator[str]:
    for change in changes:
        lifted = [pattern for pattern in change.before if pattern not in change.after]
        yield f"{strong(change.key)} no longer has {safe(', '.join(lifted))} on this machine."
    if not changes:
        yield "This machine keeps nothing that the vault's settings have dropped."


@command("lift")
@click.argument("key", required=False)
def lift(app: App, as_json: bool, key: str | None) -> None:
    """End a protection that the vault's settings have dropped, and this machine has kept.

    \b
    Example:
      mdmem config lift agents.hide
    """
    with app.vault_to_set_up() as vault:
        report_list("lifted", vault.lift(key), as_json, _lifted_lines)


for _subcommand in (get, set_, unset, lift):
    config.add_command(_subcommand)

COMMANDS = [config]
