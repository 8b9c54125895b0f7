"""Changing several settings at once, with a preview and a way back."""

from collections.abc import Mapping
from typing import Any

from mdmem.access.view import VaultView
from mdmem.config.settings import (
    RULES,
    VAULT_CONFIG,
    Settings,
    coerce,
    known,
    patterns_in,
    read_settings_file,
    with_setting,
)
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there, read_json, write_json, write_state
from mdmem.ops.settings import is_shared_by_default, lift_kept, store_setting
from mdmem.results.settings import SettingChange

KEPT_STEPS = 20
_SET_TO = "set to"
PRESETS: dict[str, dict[str, object]] = {
    "Best ranking": {"search.mode": "hybrid", "search.rerank": True},
    "Light on battery": {"search.mode": "keyword", "search.rerank": False, "sync.interval": 600},
    "Frugal agents": {"context.budget": 800, "recall.hits": 1},
    "Record nothing": {"capture.enabled": False, "capture.transcripts": False},
}
PRESETS["Standard"] = {key: None for preset in PRESETS.values() for key in preset}


def retune(
    view: VaultView, values: Mapping[str, object] | None, *, dry_run: bool
) -> list[SettingChange]:
    """Make all the changes, or none. With no `values`, roll the last such change back."""
    dirs = view.location.dirs
    record = dirs.state / "earlier-settings.json"
    steps: list[dict[str, Any]] = read_json(record).get("steps", [])
    rolls_back = values is None
    if values is None:
        values = _to_roll_back(view, steps)
    changes = [_change(view, key, value) for key, value in values.items()]
    changes = [change for change in changes if change.before != change.after]
    if dry_run or not (changes or rolls_back):
        return changes
    data = read_if_there(dirs.config_file) or b""
    for change in changes:
        value = change.after
        if is_shared_by_default(view, change.key):
            value = _share(view, change.key, change.after or ())
        data = with_setting(data, change.key, value)
    if not rolls_back:
        steps.append({change.key: change.before for change in changes})
        steps[-1][_SET_TO] = {change.key: change.after for change in changes}
    write_json(record, {"steps": steps[-KEPT_STEPS:]})
    write_state(dirs.config_file.resolve(), data)
    return changes


def _to_roll_back(view: VaultView, steps: list[dict[str, Any]]) -> dict[str, object]:
    """Take the last step off. A value that has been set since, in any other way, stays."""
    while steps:
        step = steps.pop()
        set_to = step.pop(_SET_TO, {})
        changes = [_change(view, key, value) for key, value in set_to.items() if key in RULES]
        set_since = {c.key for c in changes if _in_any_order(c.before) != _in_any_order(c.after)}
        if earlier := {key: value for key, value in step.items() if key not in set_since}:
            return earlier
    return {}


def _in_any_order(value: object) -> object:
    """A list is read from several files, and so may not come back in the order that it was set."""
    return set(value) if isinstance(value, tuple) else value


def _change(view: VaultView, key: str, value: object) -> SettingChange:
    if RULES[known(key)].get("guarded"):
        message = f"{key} names a program, an address or a folder"
        raise MdmemError("forbidden", message, "change it with `mdmem config set`")
    if is_shared_by_default(view, key):
        held = view.settings.value(key) or None
    else:
        held = read_settings_file(view.location.dirs.config_file).get(key)
    before, after = (v if v is None else coerce(key, v, "the form") for v in (held, value))
    if isinstance(after, tuple) and not is_shared_by_default(view, key):
        # A form shows the vault's items too, and they stay the vault's.
        shared = {*patterns_in(view.root / VAULT_CONFIG, key), *view.settings.kept.get(key, ())}
        shared -= {*(before or ()), *Settings().value(key)}
        after = tuple(each for each in after if each not in shared) or None
    return SettingChange(key, before, after)


def _share(view: VaultView, key: str, patterns: tuple[str, ...]) -> tuple[str, ...] | None:
    """Put a list into the vault's file, and return the patterns that stay the user's own."""
    own = patterns_in(view.location.dirs.config_file, key)
    stays_own = tuple(each for each in patterns if each in own or each.startswith("!"))
    held = patterns_in(view.location.root / VAULT_CONFIG, key)
    shared = tuple(
        dict.fromkeys(each for each in patterns if each in held or each not in stays_own)
    )
    store_setting(view, key, shared or None, shared=True)
    lift_kept(view, key)
    return stays_own or None
