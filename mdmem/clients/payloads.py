"""From each client's hook payload to the one event model, and from text to its reply."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from mdmem.capture.events import ANSWER, END, KINDS, PROMPT, START, TOOL, Event
from mdmem.capture.tools import as_mapping, text_in, tool_event
from mdmem.projects.caller import agent_name

Json = dict[str, Any]
_RESULT_KEYS = ("tool_response", "tool_output", "tool_result", "output", "error", "error_message")


class Report(NamedTuple):
    """What a client reported in one run of a hook, and how to reply to it."""

    agent: str
    session: str
    cwd: str
    events: list[Event]
    reply: Callable[[str], Json] | None = None
    """Wraps text for the client. It is None where the client takes no text."""
    fresh: bool = True
    """At a start: whether the agent's context is empty of what was injected before."""
    transcript: str = ""
    known: bool = True
    arguments: Json | None = None
    """Those of a tool call."""
    subagent: str = ""
    is_over_http: bool = False
    may_be_dropped: bool = False
    """The client does not document that it takes this text, so it does not count as seen."""
    is_ephemeral: bool = False
    """The client drops injected text after one request to its model."""

    @property
    def kind(self) -> str:
        return self.events[-1].kind if self.events else "ignored"


def _text(payload: Json, *keys: str) -> str:
    """Return the first non-empty string under one of `keys`."""
    return next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")


def _first(payload: Json, *keys: str) -> Any:
    return next((payload[key] for key in keys if payload.get(key) is not None), None)


def _folder(payload: Json, listed: str = "") -> str:
    roots = payload.get(listed)
    folder = _text(payload, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "")
    return re.sub(r"^/(?=[A-Za-z]:[/\\])", "", folder)  # Cursor writes /c:/Users on Windows.


def _loaded(value: Any) -> Any:
    """Parse `value` if it is a JSON object in a string, and otherwise return it as it is."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] == "{" else value
    except (ValueError, RecursionError):
        return value


def _arguments(payload: Json) -> Json:
    return as_mapping(_loaded(_first(payload, "tool_input", "input")))


def _events(kind: str | None, payload: Json, *, failed: bool | None = None) -> list[Event]:
    if kind == TOOL:
        given = _arguments(payload)
        result = _first(payload, *_RESULT_KEYS)
        if isinstance(result, dict) and result.get("error"):
            failed = True
        event = tool_event(
            _text(payload, "tool_name", "tool"), given, _loaded(result), failed=failed
        )
        return [event._replace(id=_text(payload, "tool_use_id", "id")[:200])]
    keys = {
        PROMPT: ("prompt", "text"),
        ANSWER: ("last_assistant_message", "prompt_response", "text"),
    }
    return [Event(kind, _text(payload, *keys.get(kind, ())))] if kind else []


_SHARED_NAMES = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "BeforeAgent": PROMPT,
    "PostToolUse": TOOL,
    "PostToolUseFailure": TOOL,
    "AfterTool": TOOL,
    "Stop": ANSWER,
    "AfterAgent": ANSWER,
    "SessionEnd": END,
}


def _shared(client: str, payload: Json, named: str) -> Report:
    """Read a payload of Claude Code, Codex, Gemini CLI or VS Code, which have one shape."""
    name = _text(payload, "hook_event_name", "hookEventName") or named
    kind = _SHARED_NAMES.get(name)
    subagent = bool(payload.get("agent_id"))

    def reply(text: str) -> Json:
        output: Json = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        if client == "vscode":
            output["additionalContext"] = text
        return output

    return Report(
        client,
        _text(payload, "session_id", "sessionId"),
        _folder(payload),
        _events(
            None if subagent and kind != TOOL else kind, payload, failed="Failure" in name or None
        ),
        reply,
        fresh=payload.get("source") != "resume",
        transcript=_text(payload, "transcript_path"),
        known=bool(kind),
        arguments=_arguments(payload),
        subagent=_text(payload, "agent_id"),
    )


def _claude_code(client: str, payload: Json, named: str) -> Report:
    """Read a payload sent to Claude Code's hooks.

    Cursor runs those too, and needs them only if it has none of its own.
    """
    if "cursor_version" not in payload:
        return _shared(client, payload, named)
    report = _cursor("cursor", payload, named)
    try:
        with open(os.path.expanduser("~/.cursor/hooks.json"), "rb") as stream:
            return report._replace(events=[]) if b"hook cursor" in stream.read() else report
    except OSError:
        return report


_CURSOR_NAMES = {
    "sessionStart": START,
    "beforeSubmitPrompt": PROMPT,
    "postToolUse": TOOL,
    "postToolUseFailure": TOOL,
    "afterAgentResponse": ANSWER,
    "stop": ANSWER,
    "sessionEnd": END,
}


def _cursor(client: str, payload: Json, named: str) -> Report:
    name = _text(payload, "hook_event_name") or named
    kind = _CURSOR_NAMES.get(name) or _SHARED_NAMES.get(name)
    return Report(
        client,
        _text(payload, "conversation_id", "session_id"),
        _folder(payload, "workspace_roots"),
        _events(kind, payload, failed="Failure" in name or None),
        lambda text: {"additional_context": text} | ({"continue": True} if kind == PROMPT else {}),
        may_be_dropped=kind == PROMPT,
        arguments=_arguments(payload),
    )


def _last_exchange(transcript: str) -> list[Event]:
    """Read the last prompt and answer from Antigravity's log, as its payloads hold neither."""
    try:
        with open(transcript, "rb") as stream:
            stream.seek(max(os.path.getsize(transcript) - 2_000_000, 0))
            steps = [_loaded(line.decode(errors="replace")) for line in stream]
    except (OSError, ValueError):
        steps = []
    prompt = answer = ""
    for step in steps:
        kind = _text(step, "type") if isinstance(step, dict) else ""
        if kind == "USER_INPUT":
            prompt = text_in(step.get("content"))
            answer = ""
        elif kind == "PLANNER_RESPONSE":
            answer = text_in(step.get("content"))
    request = re.search(r"(?s)<USER_REQUEST>(.*?)</USER_REQUEST>", prompt)
    return [Event(PROMPT, request[1] if request else prompt), Event(ANSWER, answer)]


def _antigravity(client: str, payload: Json, named: str) -> Report:
    """It has no event for a session's start, and takes text only before a request to its model."""
    call = payload.get("toolCall")
    call = call if isinstance(call, dict) else {}
    events = []
    if named == "Stop":
        events = _last_exchange(_text(payload, "transcriptPath"))[1:]
    elif named == "PreInvocation" and not payload.get("invocationNum"):
        events = [Event(START), _last_exchange(_text(payload, "transcriptPath"))[0]]
    elif named == "PostToolUse" and call:
        failed = bool(payload.get("error"))
        events = [tool_event(_text(call, "name"), call.get("args"), None, failed=failed)]

    def reply(text: str) -> Json:
        return {"injectSteps": [{"ephemeralMessage": text}]} if named == "PreInvocation" else {}

    return Report(
        client,
        _text(payload, "conversationId"),
        _folder(payload, "workspacePaths"),
        events,
        reply,
        arguments=as_mapping(call.get("args")),
        is_ephemeral=True,
    )


def _generic(client: str, payload: Json, named: str) -> Report:
    """Read the documented generic event, which the OpenCode plugin sends too."""
    kind = _text(payload, "event") or named
    if kind not in KINDS or (kind != TOOL and payload.get("subagent")):
        kind = ""
    return Report(
        agent_name(_text(payload, "agent")) or client,
        _text(payload, "session"),
        _folder(payload),
        _events(kind, payload, failed=bool(payload["failed"]) if "failed" in payload else None),
        lambda text: {"context": text},
        known=bool(kind or payload.get("subagent")),
        arguments=_arguments(payload),
        subagent=str(payload.get("subagent") or ""),
    )


ADAPTERS = {
    "claude-code": _claude_code,
    "codex": _shared,
    "gemini": _shared,
    "vscode": _shared,
    "cursor": _cursor,
    "antigravity": _antigravity,
    "opencode": _generic,
    "generic": _generic,
}
