"""Settings as the fields of a form, and a submitted form as changes to them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from starlette.datastructures import FormData

from mdmem.config.settings import RULES, Settings
from mdmem.results.settings import Setting


class Field(NamedTuple):
    setting: Setting
    section: str
    choices: Sequence[str]
    guarded: bool
    """It can be changed only with `mdmem config`."""


def fields(settings: Iterable[Setting]) -> list[Field]:
    return [_field(setting) for setting in settings]


def _field(setting: Setting) -> Field:
    rules = RULES[setting.key]
    choices = ("true", "false") if isinstance(setting.value, bool) else rules.get("choices")
    section = setting.key.partition(".")[0]
    return Field(setting, section, choices or (), bool(rules.get("guarded")))


def as_typed(value: object) -> str:
    """Return a value as a person would type it into its field."""
    if isinstance(value, list | tuple):
        return "\n".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0")


def changed_values(form: FormData) -> dict[str, object]:
    """Return the fields that differ from what was shown, with None for one that was emptied."""
    values: dict[str, object] = {}
    for key in form:
        if key in RULES:
            typed = str(form[key]).replace("\r\n", "\n").strip()
            shown = str(form.get(f"was:{key}")).replace("\r\n", "\n")
            if typed != shown:
                is_list = isinstance(Settings().value(key), tuple)
                values[key] = (typed.splitlines() if is_list else typed) or None
    return values
