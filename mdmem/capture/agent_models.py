"""Asking the user's Claude Code, Codex or Gemini CLI for findings, with no tools to call."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.capture.findings import TASK, Finding, Findings
from mdmem.capture.headless import Headless, Output, headless
from mdmem.config.dirs import AppDirs
from mdmem.config.providers import find_program, missing_program, read_entry
from mdmem.errors import MdmemError, storage_errors

_FORMAT = (
    "The record is a JSON string. Answer with one JSON object and nothing else, in this schema:"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SIGNED_OUT = re.compile(
    r"\b401\b|/login|logged in|sign in|auth method|authentic|authoriz|api.key", re.I
)

_CODEX_SETTINGS = (
    "approval_policy=never",
    "cloud.skills.enabled=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=disabled",
)
# Any other feature may bring a tool. These decide how Codex signs in and reaches its service.
_CODEX_KEPT_FEATURES = re.compile(r"auth_storage|identity|system_proxy|model_discovery")
_CODEX_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "supports_search_tool": False,
    "tool_mode": None,
}

_GEMINI_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "ide": {"enabled": False},
    "skills": {"enabled": False},
    "tools": {"core": []},
}
_GEMINI_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


def ask_agent(entry: str, record: str, dirs: AppDirs, seconds: float) -> list[Finding]:
    """Return the findings that the agent named by an entry of `llm.models` sees in `record`."""
    name, model, _ = read_entry(entry)
    with storage_errors():
        program = find_program(name, dirs)
        if not program:
            raise missing_program(name)
        with headless(program, dirs, seconds) as client:
            task = f"{TASK}\n\n{_FORMAT}\n{json.dumps(Findings.model_json_schema())}"
            options = [f"--model={model}"] if model else []
            task_file = client.write("task.md", task)
            answer = _CLIENTS[name](client, task_file, _quoted(record), options)
    for found in _objects_in(answer):
        with suppress(ValueError):
            return Findings.model_validate(found).findings
    raise MdmemError("llm", "its answer is not a list of findings")


def _quoted(record: str) -> str:
    """Return the record as a JSON string in which a client finds nothing to expand.

    Even with no tools, a client attaches the file of an `@path` and the skill of a `$name`.
    """
    return json.dumps(record, ensure_ascii=False).replace("@", r"\u0040").replace("$", r"\u0024")


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Yield the outermost JSON objects in a text, which may have prose or fences around them."""
    decoder = json.JSONDecoder(strict=False)
    end = 0
    while (start := text.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield found


def _succeeded(client: Headless, output: Output) -> str:
    """Return a run's standard output, or raise the reason that the client gave for failing."""
    if not output.status:
        return output.stdout
    reason = _reason(output) or f"it exited with status {output.status}"
    if _SIGNED_OUT.search(reason):
        command = Path(client.program.file).stem
        raise MdmemError("llm", f"it is not signed in ({reason[:120]})", f"sign in to `{command}`")
    raise MdmemError("llm", reason)


def _reason(output: Output) -> str:
    errors = [each.get("error") for each in _objects_in(output.stderr + output.stdout)]
    messages = [each["message"] for each in errors if isinstance(each, dict) and "message" in each]
    lines = _COLOUR.sub("", output.stdout.strip() or output.stderr).strip().splitlines()
    marked = [line for line in lines if line.lower().startswith("error")]
    return " ".join(str((messages or marked or lines or [""])[-1]).split())


def _claude_code(client: Headless, task_file: str, record: str, options: list[str]) -> str:
    output = client.run(
        "--print",
        "--tools=",
        "--strict-mcp-config",
        "--safe-mode",
        "--disable-slash-commands",
        "--no-session-persistence",
        f"--system-prompt-file={task_file}",
        *options,
        stdin=record,
    )
    return _succeeded(client, output)


def _codex(client: Headless, task_file: str, record: str, options: list[str]) -> str:
    answer = client.write("answer.txt", "")
    output = client.run(
        "exec",
        "--json",
        "--ephemeral",
        "--skip-git-repo-check",
        "--sandbox=read-only",
        f"--output-last-message={answer}",
        f"--config=model_instructions_file={task_file}",
        *_codex_without_tools(client),
        *options,
        stdin=record,
    )
    _succeeded(client, output)
    return Path(answer).read_text("utf-8", "replace")


def _codex_without_tools(client: Headless) -> list[str]:
    """Return the options that take away Codex's tools, for which it has no one switch.

    They come from its features, its MCP servers and its catalog of models. The user's settings
    stay in force, as they say which service may be sent the session.
    """
    rows = map(str.split, _succeeded(client, client.run("features", "list")).splitlines())
    enabled = [row[0] for row in rows if row[-1:] == ["true"] and "removed" not in row]
    off = [f"--disable={name}" for name in enabled if not _CODEX_KEPT_FEATURES.search(name)]
    try:
        servers = json.loads(_succeeded(client, client.run("mcp", "list", "--json", *off)))
        stopped = ",".join(f"{json.dumps(each['name'])}={{enabled=false}}" for each in servers)
        catalog = json.loads(_succeeded(client, client.run("debug", "models")))
        catalog["models"] = [model | _CODEX_MODEL_WITHOUT_TOOLS for model in catalog["models"]]
    except (ValueError, KeyError, TypeError):
        message = "this version of Codex cannot be run without tools"
        raise MdmemError("llm", message, "update Codex and mdmem") from None
    settings = (
        *_CODEX_SETTINGS,
        f"mcp_servers={{{stopped}}}",
        f"model_catalog_json={client.write('models.json', json.dumps(catalog))}",
    )
    return [*off, *(f"--config={setting}" for setting in settings)]


def _gemini(client: Headless, task_file: str, record: str, options: list[str]) -> str:
    (client.cwd / ".gemini").mkdir()
    (client.cwd / ".gemini" / "settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
    env = {
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": task_file,
        # To enter its sandbox, it moves standard input to a command line.
        "GEMINI_SANDBOX": "false",
        "NO_BROWSER": "true",
        # It leaves a report of each failed request there, with the prompt.
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(client.scratch)),
    }
    try:
        output = client.run(
            "--output-format=json",
            "--extensions=none",
            "--allowed-mcp-server-names=mdmem-allows-none",
            f"--policy={client.write('policy.toml', _GEMINI_POLICY)}",
            *options,
            stdin=record,
            env=env,
        )
    finally:
        _remove_gemini_sessions(client.cwd)
    replies = _objects_in(_succeeded(client, output))
    return "".join(str(reply.get("response", "")) for reply in replies)


def _remove_gemini_sessions(cwd: Path) -> None:
    """Remove the sessions that Gemini CLI saved for this folder. It cannot be told to save none."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    for marker in home.glob(".gemini/tmp/*/.project_root"):
        with suppress(OSError):
            if Path(os.fsdecode(marker.read_bytes()).strip()) == cwd:
                shutil.rmtree(marker.parent)


_CLIENTS = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini}
