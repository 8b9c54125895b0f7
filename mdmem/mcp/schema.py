"""Describing a tool once, for both its JSON schema and the checking of its arguments."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mdmem.api.vault import Vault
from mdmem.errors import invalid

Kind = Literal["string", "integer", "boolean", "list", "object"]
Opener = Callable[[str | None], Vault]
"""It returns the vault as seen from a project, or with None from the agent's own folder."""
_TYPES = {"string": str, "integer": int, "boolean": bool, "object": dict}


class Parameter(NamedTuple):
    kind: Kind = "string"
    about: str = ""
    choices: tuple[str, ...] = ()
    goes_with: str = ""
    """Beside this other argument, a blank value has a meaning."""

    @property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.kind}
        if self.kind == "list":
            schema = {"type": "array", "items": {"type": "string"}}
        if self.about:
            schema["description"] = self.about
        if self.choices:
            schema["enum"] = list(self.choices)
        return schema

    def read(self, name: str, value: Any) -> Any:
        """Check a value. Models often send other types as text, and text as a number."""
        if self.kind == "list":
            return _read_list(name, value)
        if self.kind != "string" and isinstance(value, str):
            value = _parsed(value)
        if self.kind == "string" and type(value) in (int, float):
            value = str(value)
        if self.kind == "integer" and isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not _TYPES[self.kind]:
            raise invalid(f"{name} must be of type {self.kind}", "correct that argument")
        if self.choices and value not in self.choices:
            raise invalid(f"{name} cannot be {value!r}", "use " + ", ".join(self.choices))
        return value


def _is_blank(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_blank, value))
    if isinstance(value, str):
        return not value.strip()
    return value is None or value == {}


def _parsed(text: str) -> Any:
    """Return the value that `text` spells in JSON, or else `text` itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _read_list(name: str, value: Any) -> list[str]:
    if isinstance(value, str):
        items = _parsed(value)
        if not isinstance(items, list):
            return CommaList(value)
    else:
        items = value if isinstance(value, list) else [value]
    return [Parameter("string").read(name, item) for item in items]


class CommaList(list[str]):
    """A list that came as text with commas. `whole` is that text, which may be a single title."""

    def __init__(self, whole: str) -> None:
        pieces = re.split(r",(?![^\[]*\]\])", whole)
        super().__init__(piece.strip() for piece in pieces if piece.strip())
        self.whole = whole


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    run: Callable[..., str]
    parameters: dict[str, Parameter]
    required: tuple[str, ...] = ()
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = True
    open_world: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        properties = {name: parameter.schema for name, parameter in self.parameters.items()}
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if self.required:
            schema["required"] = list(self.required)
        schema["additionalProperties"] = False
        return schema

    def call(self, opener: Opener, arguments: dict[str, Any]) -> str:
        if unknown := sorted(arguments.keys() - self.parameters.keys()):
            hint = "it takes " + (", ".join(self.parameters) or "none")
            raise invalid(f"{self.name} has no argument {', '.join(unknown)}", hint)
        # Some models send every argument, and leave blank those that they do not mean.
        filled = {name for name, value in arguments.items() if not _is_blank(value)}
        given = {
            name: value
            for name, value in arguments.items()
            if value is not None
            and (name in (*filled, *self.required) or self.parameters[name].goes_with in filled)
        }
        if missing := [name for name in self.required if name not in given]:
            raise invalid(f"{self.name} needs {', '.join(missing)}", "add it")
        values = {name: self.parameters[name].read(name, value) for name, value in given.items()}
        vault = opener(values.pop("project", None))
        return self.run(vault, **values)
