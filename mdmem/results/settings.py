"""Settings, and changes to them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    source: str
    about: str


@dataclass(frozen=True)
class SettingChange:
    """A setting before and after a change. None means that no file sets it."""

    key: str
    before: Any
    after: Any
