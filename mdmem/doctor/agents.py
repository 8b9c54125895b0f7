"""Checks of each client's wiring, with a real MCP call through the entry that it holds."""

import json
import os
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.home import Home
from mdmem.base.sections import read_text
from mdmem.capture.activity import last_events, log_of
from mdmem.clients.launcher import Launcher, this_launcher
from mdmem.clients.parts import HOOKS, Part
from mdmem.clients.setup import Connection, Plan
from mdmem.clients.wiring import codex_folder
from mdmem.doctor.check import FAILED, OK, WARNING, Check

CALL_SECONDS = 60
_STRICT_JSON = ("claude-code", "antigravity")


def check_agents(home: Home, vault: str | None, cwd: str | None) -> Iterator[Check]:
    plan = Plan(home, this_launcher(vault))
    events = {each["client"]: each for each in last_events(home)}
    for connection in plan.connections:
        name, label = connection.client, f"In {connection.project}: " if connection.project else ""
        where = f" --local` in {connection.project}" if connection.project else "`"
        again = f"run `mdmem setup {name}{where}"
        try:
            _check_files(connection, plan.mdmem, connection.project or cwd)
        except MdmemError as error:
            yield Check(name, FAILED, error.message, error.hint or again)
            continue
        if not connection.hooks or not connection.wiring(plan.mdmem).hooks:
            yield Check(name, OK, f"{label}MCP answers")
        elif name == "codex" and not _codex_trusts_hooks():
            yield Check(
                name,
                WARNING,
                f"{label}MCP answers; its hooks are not approved",
                "type /hooks in Codex",
            )
        elif not (last := events.get(name)):
            yield Check(
                name, WARNING, f"{label}MCP answers; no hook has run yet", "start a session in it"
            )
        else:
            detail = f"{label}MCP answers; last event: {last['event']} at {last['time']}"
            if last["problem"]:
                yield Check(name, WARNING, f"{detail}: {last['problem']}", f"see {log_of(home)}")
            else:
                yield Check(name, OK, detail)
    for name in plan.detected():
        if all(each.client != name for each in plan.connections):
            yield Check(
                name, WARNING, "it is installed, but not connected", f"run `mdmem setup {name}`"
            )


def _found(client: str, part: Part) -> Any:
    text = read_text(part.file) or ""
    try:
        if text.strip() and client in _STRICT_JSON and part.file.suffix == ".json":
            json.loads(text.removeprefix("\ufeff"))
        found = part.found(text)
    except ValueError as error:
        raise MdmemError(
            "client", f"{client} cannot read {part.file}: {error}", "correct it"
        ) from None
    if found is None:
        raise MdmemError("client", f"{part.file} lacks mdmem's {part.what}")
    return found


def _check_files(connection: Connection, mdmem: Launcher, cwd: str | None) -> None:
    found = [(part, _found(connection.client, part)) for part in connection.parts(mdmem)]
    if not found:
        return
    entry = found[0][1] if isinstance(found[0][1], dict) else {}
    command = entry.get("command")
    words = [*(command if isinstance(command, list) else [command]), *entry.get("args", ())]
    env = entry.get("env") or entry.get("environment") or {}
    if fault := _call(tuple(map(str, words)), tuple(env.items()), cwd):
        raise MdmemError("client", f"the server in {found[0][0].file} fails: {fault}")
    program = json.dumps(str(words[0]))[1:-1]
    for part, held in found:
        text = held if isinstance(held, str) else json.dumps(held)
        if part.what == HOOKS and program.isascii() and "'" not in program and program not in text:
            raise MdmemError("client", f"the hooks in {part.file} run another mdmem")


@lru_cache
def _call(words: tuple[str, ...], env: tuple[tuple[str, str], ...], cwd: str | None) -> str | None:
    """Why `memory_status` fails, if it does."""
    import anyio
    from mcp import Client, StdioServerParameters

    async def call() -> str | None:
        passed = {name: os.environ[name] for name in os.environ if name == "MDMEM_DAEMON"}
        server = StdioServerParameters(
            command=words[0], args=list(words[1:]), env=passed | dict(env), cwd=cwd
        )
        with anyio.fail_after(CALL_SECONDS):
            async with Client(server) as client:
                result = await client.call_tool("memory_status", {})
        return str(getattr(result.content[0], "text", "")) if result.is_error else None

    try:
        return anyio.run(call)
    except OSError as error:
        return f"{words[0]} cannot be run ({error.strerror or 'no answer'})"
    except Exception:  # The SDK wraps whatever a broken server causes.
        return f"{words[0]} does not speak MCP"


def _codex_trusts_hooks() -> bool:
    try:
        config = tomllib.loads(read_text(codex_folder() / "config.toml") or "")
        return any("session_start" in key for key in config["hooks"]["state"])
    except (ValueError, KeyError, TypeError):
        return False
