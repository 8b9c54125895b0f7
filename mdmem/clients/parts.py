"""The things that setup puts into a client's files. Each can be added again, and taken out."""

import json
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from mdmem.clients import jsonc
from mdmem.config.switches import SERVER as SERVER_VARIABLE
from mdmem.files import sections
from mdmem.files.state import short_hash

Made = dict[str, str | None]
"""For one file: each container that setup filled, as it was, or None if setup created it."""

NAME = "mdmem"
SERVER, HOOKS, SKILL = "MCP server", "hooks", "skill"
_WHOLE = "whole"
_OUR_ITEM = re.compile(r"""mdmem(?:\.exe)?['"\\]* hook (?!generic)[a-z-]+ |^"mcp__mdmem"$""")


class Part(Protocol):
    """One thing that setup puts into a client's file.

    `add` and `remove` raise `ValueError` for a file that they cannot read.
    """

    @property
    def file(self) -> Path: ...
    @property
    def what(self) -> str: ...
    def add(self, text: str, made: Made) -> str: ...
    def remove(self, text: str, made: Made) -> str: ...
    def found(self, text: str) -> Any:
        """Return what the file has where this part belongs, or None."""


@dataclass(frozen=True)
class JsonPart:
    """The member `mdmem` of the object at `keys`, or with `listed` an item of the list there."""

    file: Path
    what: str
    keys: tuple[str, ...]
    value: Any
    listed: bool = False
    blank: str = "{\n}\n"
    """What a new file starts as."""

    def _walk(self, text: str) -> list[jsonc.Node]:
        """Return the root, then the container at each of `keys`, as far as they exist."""
        nodes = [jsonc.parse(text)]
        for key in self.keys:
            if not (member := nodes[-1].get(key)):
                break
            nodes.append(member.node)
        for depth, node in enumerate(nodes):
            expected = list if self.listed and depth == len(self.keys) else dict
            if not isinstance(node.value, expected):
                raise ValueError(f"{'.'.join(self.keys[:depth]) or 'it'} is not of the usual kind")
        return nodes

    def _ours(self, nodes: list[jsonc.Node]) -> tuple[jsonc.Node, jsonc.Member] | None:
        """Return the container of mdmem's member and the member itself, or None.

        Our hook may share a group with one that the user put there.
        """
        if len(nodes) <= len(self.keys):
            return None
        parent = nodes[-1]
        for member in parent.members:
            is_ours = _is_ours(member) if self.listed else member.key == NAME
            if is_ours:
                group = member.node.get("hooks") if self.listed else None
                if group and not all(map(_is_ours, group.node.members)):
                    return group.node, next(filter(_is_ours, group.node.members))
                return parent, member
        return None

    def found(self, text: str) -> Any:
        ours = self._ours(self._walk(text)) if text.strip() else None
        return ours and ours[1].node.value

    def add(self, text: str, made: Made) -> str:
        if not text.strip("\ufeff \t\r\n"):
            made[_WHOLE] = text
            text = self.blank
        nodes = self._walk(text)
        if ours := self._ours(nodes):
            container, member = ours
            value = self.value if container is nodes[-1] else self.value["hooks"][0]
            node = member.node
            if self.what == SERVER:
                value = _renewed(node.value, value)
            return text if node.value == value else jsonc.replace(text, node, value)
        parent = nodes[-1]
        depth = len(nodes) - 1
        if not parent.members:
            made.setdefault(_pointer(self.keys[:depth]), text[parent.start : parent.end])
        key = None if self.listed else NAME
        value = self.value
        for level in reversed(range(depth, len(self.keys))):
            made[_pointer(self.keys[: level + 1])] = None
            value = [value] if key is None else {key: value}
            key = self.keys[level]
        return jsonc.insert(text, parent, key, value)

    def remove(self, text: str, made: Made) -> str:
        while text.strip() and (ours := self._ours(self._walk(text))):
            text = jsonc.remove(text, *ours)
        if not text.strip():
            return text
        # Each container that setup filled or created, and that is empty again, is restored.
        for depth in reversed(range(len(self.keys) + 1)):
            nodes = self._walk(text)
            pointer = _pointer(self.keys[:depth])
            if depth >= len(nodes) or pointer not in made:
                continue
            node = nodes[depth]
            if text[node.start + 1 : node.end - 1].strip():
                continue
            if (was := made.pop(pointer)) is not None:
                text = text[: node.start] + was + text[node.end :]
            elif depth and (member := nodes[depth - 1].get(self.keys[depth - 1])):
                text = jsonc.remove(text, nodes[depth - 1], member)
        if _WHOLE in made and text == self.blank:
            return made.pop(_WHOLE) or ""
        return text


def _renewed(held: Any, wanted: dict[str, Any]) -> dict[str, Any]:
    """Bring an entry's program and variables up to date, keeping the user's other choices."""
    entry = wanted | (held if isinstance(held, dict) else {})
    for key in wanted.keys() & {"command", "args", "env", "environment"}:
        old = entry[key]
        new = wanted[key]
        if isinstance(old, list) and isinstance(new, list) and "mcp" in old:
            start = old.index("--vault") if "--vault" in old else old.index("mcp")
            new = [*new[:-1], *old[start:]]
        if isinstance(old, dict):  # Whether it uses a server is for this setup to say.
            new = {name: value for name, value in old.items() if name != SERVER_VARIABLE} | new
        entry[key] = new
    return entry


def _pointer(keys: tuple[str, ...]) -> str:
    return "/" + "/".join(keys)


def _is_ours(member: jsonc.Member) -> bool:
    return bool(_OUR_ITEM.search(json.dumps(member.node.value)))


def _others(text: str) -> dict[str, Any]:
    """Return all the TOML settings except mdmem's server."""
    settings = tomllib.loads(text.removeprefix("\ufeff"))
    settings.setdefault("mcp_servers", {}).pop(NAME, None)
    return settings


@dataclass(frozen=True)
class TomlPart:
    """The table `mcp_servers.mdmem`."""

    file: Path
    what: str
    value: dict[str, Any]

    def found(self, text: str) -> Any:
        servers = tomllib.loads(text.removeprefix("\ufeff")).get("mcp_servers")
        return servers.get(NAME) if isinstance(servers, dict) else None

    def add(self, text: str, made: Made) -> str:
        import tomlkit

        if (held := self.found(text)) is not None:
            document: Any = tomlkit.parse(text.removeprefix("\ufeff"))
            changed = {k: v for k, v in _renewed(held, self.value).items() if v != held.get(k)}
            document["mcp_servers"][NAME].update(changed)
            return tomlkit.dumps(document) if changed else text
        lines = ["", f"[mcp_servers.{NAME}]"]
        for key, value in self.value.items():
            if isinstance(value, dict):
                table = tomlkit.inline_table()
                table.update(value)
                value = table
            lines.append(f"{key} = {tomlkit.item(value).as_string()}")
        newline = sections.newline_of(text)
        text += newline.join(lines) + newline
        self.found(text)  # This raises if the new table made the file unreadable.
        return text

    def remove(self, text: str, made: Made) -> str:
        import tomlkit

        if self.found(text) is None:
            return text
        table = re.search(rf"\r?\n\[mcp_servers\.{NAME}\]\r?\n(?:\w+ = .*\n)*", text)
        if table and not text[table.end() :]:
            return text[: table.start()]
        # Its own lines alone, since tomlkit would take the comments after it too.
        own = rf"(?m)^\[mcp_servers\.{NAME}(?:\..+)?\]\r?\n(?:\w+ = .*\n)*"
        with suppress(ValueError):
            cut = re.sub(own, "", text)
            if self.found(cut) is None and _others(cut) == _others(text):
                return cut
        document: Any = tomlkit.parse(text.removeprefix("\ufeff"))
        del document["mcp_servers"][NAME]
        bom = "\ufeff" if text.startswith("\ufeff") else ""
        return bom + tomlkit.dumps(document)


@dataclass(frozen=True)
class FilePart:
    """A file that is wholly mdmem's, until its owner edits it."""

    file: Path
    what: str
    content: str

    def found(self, text: str) -> Any:
        return text or None

    def add(self, text: str, made: Made) -> str:
        if self.remove(text, made):
            return text
        made[_WHOLE] = short_hash(self.content.encode())
        return self.content

    def remove(self, text: str, made: Made) -> str:
        return "" if made.get(_WHOLE) in (None, short_hash(text.encode())) else text


@dataclass(frozen=True)
class SectionPart:
    """A section in an instruction file. The vault fills it, and keeps it current."""

    file: Path
    what: str = "instructions"

    def found(self, text: str) -> Any:
        return sections.has_section(text) or None

    def add(self, text: str, made: Made) -> str:
        return text if self.found(text) else sections.with_section(text, "Your directives go here.")

    def remove(self, text: str, made: Made) -> str:
        return sections.without_section(text)
