"""Results and arguments as JSON: plain for `--json`, and with their types for the socket."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

_RESULTS = "mdmem.results."


def _fields(result: Any) -> dict[str, Any]:
    return dict(result._asdict()) if isinstance(result, tuple) else vars(result)  # type: ignore[attr-defined]


def _is_result(value: object) -> bool:
    return type(value).__module__.startswith(_RESULTS)


def _has_fields(value: object) -> bool:
    """Say whether `value` is a result, or a named tuple or dataclass that a front end made."""
    return _is_result(value) or hasattr(value, "_asdict") or hasattr(value, "__dataclass_fields__")


def to_json(value: Any) -> Any:
    """Return `value` with each result as a dict. The hits of a search go under `hits`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if not _has_fields(value):
        return [to_json(item) for item in value]
    fields = {key: to_json(item) for key, item in _fields(value).items()}
    if isinstance(value, list):
        fields["hits"] = [to_json(item) for item in value]
    return fields


def encode(value: Any) -> Any:
    """Return JSON from which `decode` makes `value` again.

    Everything but a scalar becomes a list that starts with its type, so that no frontmatter can
    be taken for a result.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if _is_result(value):
        kind = type(value)
        name = f"{kind.__module__.removeprefix(_RESULTS)}.{kind.__name__}"
        fields = {key: encode(item) for key, item in _fields(value).items()}
        items = [encode(item) for item in value] if isinstance(value, list) else []
        return [name, fields, *items]
    if isinstance(value, Mapping):
        return ["dict", {key: encode(item) for key, item in value.items()}]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", *map(encode, value)]
    return os.fspath(value)


def decode(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    name, *rest = data
    if name == "list":
        return [decode(item) for item in rest]
    if name == "bytes":
        return bytes.fromhex(rest[0])
    if name == "tuple":
        return tuple(map(decode, rest))
    fields = {key: decode(item) for key, item in rest[0].items()}
    if name == "dict":
        return fields
    module, _, class_name = name.partition(".")
    kind = getattr(import_module(_RESULTS + module), class_name)
    if not kind.__module__.startswith(_RESULTS):
        raise TypeError(name)
    if issubclass(kind, tuple):
        return kind(**fields)
    result = kind.__new__(kind)
    vars(result).update(fields)
    if isinstance(result, list):
        result.extend(map(decode, rest[1:]))
    return result
