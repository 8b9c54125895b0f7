"""Checks of each client's wiring, with a real MCP call through the entry that it holds."""

import json
import os
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from mdmem.capture.activity import last_events, log_of
from mdmem.clients.launcher import Launcher
from mdmem.clients.parts import HOOKS, Part
from mdmem.clients.setup import Connection, Plan
from mdmem.clients.wiring import codex_folder
from mdmem.config.dirs import AppDirs
from mdmem.config.providers import names_agent, obstacles
from mdmem.config.settings import load_settings
from mdmem.doctor.check import FAILED, OK, WARNING, Check
from mdmem.doctor.hooks import check_hooks
from mdmem.doctor.versions import check_client
from mdmem.errors import MdmemError
from mdmem.files.sections import read_text
from mdmem.privacy.redaction import Redactor
from mdmem.results.machine import HookEvent

CALL_SECONDS = 60
_STRICT_JSON = ("claude-code", "antigravity")


def check_agents(dirs: AppDirs, mdmem: Launcher, cwd: str | None) -> Iterator[Check]:
    plan = Plan(dirs, mdmem)
    events = [HookEvent(**each) for each in last_events(dirs)]
    last_by_client = {event.client: event for event in events}
    for client in dict.fromkeys(each.client for each in plan.connections):
        yield from check_client(client, Connection(client).wiring(mdmem).program)
    for connection in plan.connections:
        yield _check_connection(plan, connection, last_by_client.get(connection.client), cwd)
    for name in plan.detected():
        if all(each.client != name for each in plan.connections):
            yield Check(
                name, WARNING, "it is installed, but not connected", f"run `mdmem setup {name}`"
            )
    yield from _check_summarisers(dirs)


def _check_summarisers(dirs: AppDirs) -> Iterator[Check]:
    """Ask each agent in `llm.models` about an empty session, which shows that it is signed in."""
    try:
        settings = load_settings(dirs, None)
    except MdmemError:
        return  # The vault's check names the fault.
    for entry in filter(names_agent, settings.llm_models):
        if any(obstacles([entry])):
            continue  # The check of capture names these.
        from mdmem.capture.agent_models import ask_agent

        try:
            ask_agent(entry, "Nothing was done.", dirs, min(settings.llm_timeout, CALL_SECONDS))
        except MdmemError as error:
            reason = Redactor(settings.privacy_patterns)(error.message)
            yield Check(
                "summariser", WARNING, f"{entry}: {reason}", error.hint or "check llm.models"
            )
        else:
            yield Check("summariser", OK, f"{entry} answers")


def _check_connection(
    plan: Plan, connection: Connection, last: HookEvent | None, cwd: str | None
) -> Check:
    name = connection.client
    if connection.project:
        answers = f"In {connection.project}: MCP answers"
        again = f"run `mdmem setup {name} --local` in {connection.project}"
    else:
        answers = "MCP answers"
        again = f"run `mdmem setup {name}`"
    if connection.server:
        answers += f" through {connection.server}"
    try:
        _check_files(connection, plan.mdmem, connection.project or cwd)
    except MdmemError as error:
        return Check(name, FAILED, error.message, error.hint or again)
    if not connection.hooks or not connection.wiring(plan.mdmem).hooks:
        return Check(name, OK, answers)
    if name == "codex" and not _codex_trusts_hooks():
        detail = f"{answers}; its hooks are not approved"
        return Check(name, WARNING, detail, "type /hooks in Codex")
    if not last:
        return Check(name, WARNING, f"{answers}; no hook has run yet", "start a session in it")
    detail = f"{answers}; last event: {last.event} at {last.time}"
    if last.problem:
        return Check(name, WARNING, f"{detail}: {last.problem}", f"see {log_of(plan.dirs)}")
    return Check(name, OK, detail)


def _found(client: str, part: Part) -> Any:
    """Return what the client's file holds for this part, as parsed from it."""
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
    server, entry = found[0]
    if not isinstance(entry, dict):
        entry = {}
    command = entry.get("command")
    words = list(command) if isinstance(command, list) else [command]
    words += entry.get("args", ())
    env = entry.get("env") or entry.get("environment") or {}
    if fault := _call(tuple(map(str, words)), tuple(env.items()), cwd):
        raise MdmemError("client", f"the server in {server.file} fails: {fault}")
    for part, held in found:
        if part.what == HOOKS:
            check_hooks(connection.client, part.file, held)


@lru_cache
def _call(words: tuple[str, ...], env: tuple[tuple[str, str], ...], cwd: str | None) -> str | None:
    """Return why `memory_status` fails through this server, or None if it works."""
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
