"""The entries of `llm.models` and providers' keys, read without the library that calls them."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

from mdmem.config.dirs import AppDirs
from mdmem.config.settings import read_settings_file
from mdmem.errors import MdmemError, invalid, missing_extra
from mdmem.files.state import read_json, write_json

KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "google": "GEMINI_API_KEY",
    "local": "MDMEM_LOCAL_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}
_PROVIDERS = (*KEY_VARIABLES, "ollama")
AGENT_PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}
STATE_FOLDER = "summariser"
KEYS_FILE = "keys.toml"


class Program(NamedTuple):
    file: str
    search_path: str
    """The PATH that it was found on. A script needs it to find Node."""


def names_agent(entry: str) -> bool:
    return entry.partition(":")[0] in AGENT_PROGRAMS


def lacks_extra(entry: str) -> bool:
    is_built_in = names_agent(entry) or entry.startswith("ollama:")
    return not is_built_in and not find_spec("pydantic_ai")


def read_entry(entry: str) -> tuple[str, str, str | None]:
    """Return the provider, model and address in `provider:model`, or `provider:model@URL`.

    An agent stands in a provider's place. It has no address, and its model may be empty.
    """
    named, at, address = entry.partition("@http")
    provider, _, name = named.partition(":")
    url = f"http{address}" if at else None
    if provider in AGENT_PROGRAMS:
        # The name goes on a command line, which on Windows a batch file may read.
        if url or not re.fullmatch(r"[\w.:/@\[\]-]*", name):
            hint = f"write {provider} or {provider}:MODEL, with no address"
            raise invalid(f"{named} in llm.models names no model", hint)
    elif provider not in _PROVIDERS or not name or (provider == "local" and not url):
        hint = (
            f"write PROVIDER:MODEL or local:MODEL@URL, with one of {', '.join(_PROVIDERS)};"
            f" or name one of {', '.join(AGENT_PROGRAMS)}"
        )
        raise invalid(f"{named} in llm.models names no model", hint)
    return provider, name, url


def key_of(provider: str, dirs: AppDirs) -> str | None:
    stored = read_settings_file(dirs.config_file.with_name(KEYS_FILE)).get(provider)
    return str(stored) if stored else os.environ.get(KEY_VARIABLES[provider])


def program_on(search_path: str, agent: str) -> Program | None:
    """Return the agent's program on a PATH, of which only the absolute folders count."""
    folders = os.pathsep.join(filter(os.path.isabs, search_path.split(os.pathsep)))
    file = shutil.which(AGENT_PROGRAMS[agent], path=folders)
    return Program(file, folders) if file and os.path.isabs(file) else None


def find_program(agent: str, dirs: AppDirs) -> Program | None:
    """Find the agent's program and remember where, for a daemon that lacks the shell's PATH."""
    file = dirs.state / STATE_FOLDER / "paths.json"
    known = read_json(file)
    program = program_on(os.environ.get("PATH", os.defpath), agent)
    if not program:
        return program_on(str(known.get(agent, "")), agent)
    if known.get(agent) != program.search_path:
        with suppress(OSError):
            write_json(file, known | {agent: program.search_path})
    return program


def missing_program(agent: str) -> MdmemError:
    hint = "install it, then run `mdmem doctor` in a shell that has it"
    return MdmemError("llm", f"the program `{AGENT_PROGRAMS[agent]}` is not on the PATH", hint)


def obstacles(entries: Collection[str]) -> Iterator[MdmemError]:
    """Yield the errors that are sure to stop the summariser from using these entries."""
    if any(map(lacks_extra, entries)):
        yield missing_extra("the summariser", "llm")
    for entry in entries:
        try:
            provider, _, _ = read_entry(entry)
        except MdmemError as error:
            yield error
        else:
            if provider in AGENT_PROGRAMS and not find_program(provider, AppDirs()):
                yield missing_program(provider)
