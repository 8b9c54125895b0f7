"""Describing a tool once, for both its JSON schema and the checking of its arguments."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mdmem.base.errors import invalid

Kind = Literal["string", "integer", "boolean", "list", "object"]
Call = Callable[..., dict[str, Any]]
"""Calls a method of the vault as the agent, and returns its result as JSON."""
Opener = Callable[[str | None], Call]
"""The vault as seen from a project, or from the agent's own folder."""


class Parameter(NamedTuple):
    kind: Kind = "string"
    about: str = ""
    choices: tuple[str, ...] = ()

    @property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.kind}
        if self.kind == "list":
            schema = {"type": "array", "items": {"type": "string"}}
        optional = {"description": self.about, "enum": list(self.choices)}
        return schema | {key: value for key, value in optional.items() if value}

    def read(self, name: str, value: Any) -> Any:
        """Models often send a list, an object or a number as text, and text as a number."""
        if self.kind != "string" and isinstance(value, str):
            try:
                parsed = json.loads(value)
            except (ValueError, RecursionError):
                parsed = value
            value = value if self.kind == "list" and not isinstance(parsed, list) else parsed
        if self.kind == "list":
            items = value if isinstance(value, list) else [value]
            if isinstance(value, str):
                return CommaList(value)
            return [Parameter().read(name, item) for item in items]
        if self.kind == "string" and type(value) in (int, float):
            value = str(value)
        if self.kind == "integer" and isinstance(value, float) and value.is_integer():
            value = int(value)
        wanted = {"string": str, "integer": int, "boolean": bool, "object": dict}[self.kind]
        if type(value) is not wanted:
            raise invalid(f"{name} must be of type {self.kind}", "correct that argument")
        if self.choices and value not in self.choices:
            raise invalid(f"{name} cannot be {value!r}", "use " + ", ".join(self.choices))
        return value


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
        required = {"required": list(self.required)} if self.required else {}
        return {
            "type": "object",
            "properties": properties,
            **required,
            "additionalProperties": False,
        }

    def call(self, opener: Opener, arguments: dict[str, Any]) -> str:
        if unknown := sorted(arguments.keys() - self.parameters.keys()):
            hint = "it takes " + (", ".join(self.parameters) or "none")
            raise invalid(f"{self.name} has no argument {', '.join(unknown)}", hint)
        given = {name: value for name, value in arguments.items() if value is not None}
        if missing := [name for name in self.required if name not in given]:
            raise invalid(f"{self.name} needs {', '.join(missing)}", "add it")
        read = {name: self.parameters[name].read(name, value) for name, value in given.items()}
        return self.run(opener(read.pop("project", None)), **read)
