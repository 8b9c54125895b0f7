"""Results as plain values, ready to be written as JSON."""

from dataclasses import is_dataclass
from typing import Any


def to_json(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dataclass(value):
        return {key: to_json(item) for key, item in vars(value).items()}
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value
