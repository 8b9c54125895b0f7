"""Listing and changing settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.place import Place
from mdmem.base.providers import obstacles
from mdmem.base.settings import (
    RULES,
    VAULT_CONFIG,
    Settings,
    coerce,
    patterns_in,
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


def new_value(
    place: Place, key: str, value: object, *, shared: bool, add: bool
) -> tuple[Any, list[str]]:
    """The value to store, and a warning if it cannot work or drops a pattern that guards."""
    is_list = isinstance(Settings().value(key), tuple)
    if shared and not RULES[key].get("shared"):
        message = f"{key} cannot be shared, because the vault's file arrives from other machines"
        raise MdmemError("settings", message, "set it without --shared")
    if add and not is_list:
        raise MdmemError("settings", f"{key} is not a list", "set it without --add")
    checked = None if value is None else coerce(key, value, "that command")
    if not is_list:
        folder = Path(checked).expanduser() if isinstance(checked, str) else None
        is_model = key in ("search.model", "search.reranker")
        if folder and (key == "vault.default" or (is_model and folder.is_dir())):
            return str(folder.resolve()), []
        return checked, []
    # A path that the shell completed is absolute, and as a pattern would match nothing.
    given = [pattern.removeprefix(place.root.as_posix()) or "/*" for pattern in checked or ()]
    held = patterns_in(place.root / VAULT_CONFIG if shared else place.home.config_file, key)
    patterns = tuple(dict.fromkeys([*(held if add else ()), *given]))
    dropped = ", ".join(pattern for pattern in held if pattern not in patterns)
    told = [str(each) for each in obstacles(given)] if key == "llm.models" else []
    if dropped and given:
        told.append(f"{key} no longer has {dropped}; --add keeps what is there")
    return patterns or None, told


def set_shared(context: Context, key: str, value: object) -> None:
    with context.operation() as operation:
        before = read_if_there(context.place.root / VAULT_CONFIG)
        write = Write(VAULT_CONFIG, before, with_setting(before or b"", key, value))
        operation.write("config", f"{'Unset' if value is None else 'Set'} {key}", [write])
