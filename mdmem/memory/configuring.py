"""Listing and changing settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.place import Place
from mdmem.base.settings import (
    RULES,
    VAULT_CONFIG,
    Settings,
    coerce,
    known,
    save_user_setting,
    with_setting,
)
from mdmem.memory.context import Context
from mdmem.notes.write import read_if_there
from mdmem.sync.operation import Write


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    source: str
    about: str


def describe(settings: Settings) -> list[Setting]:
    return [
        Setting(key, settings.value(key), settings.sources.get(key, "default"), rules["about"])
        for key, rules in RULES.items()
    ]


def _checked(key: str, value: object) -> Any:
    known(key)
    if value is None:
        return None
    value = coerce(key, value, "that command")
    is_folder = key in ("search.model", "search.reranker") and Path(value).expanduser().is_dir()
    return str(Path(value).expanduser().resolve()) if is_folder or key == "vault.default" else value


def set_own(place: Place, key: str, value: object) -> None:
    """It needs no loaded settings, so that it can correct a value that stops them loading."""
    save_user_setting(place.home, key, _checked(key, value))


def set_shared(context: Context, key: str, value: object) -> None:
    value = _checked(key, value)
    if not RULES[key].get("shared"):
        message = f"{key} cannot be shared, because the vault's file arrives from other machines"
        raise MdmemError("settings", message, "set it without --shared")
    with context.operation() as operation:
        before = read_if_there(context.place.root / VAULT_CONFIG)
        write = Write(VAULT_CONFIG, before, with_setting(before or b"", key, value))
        operation.write("config", f"{'Unset' if value is None else 'Set'} {key}", [write])
