"""Agents' own transcripts, as events. The formats are internal, so unknown records are skipped."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from mdmem.base.errors import invalid
from mdmem.base.redaction import Redactor
from mdmem.base.settings import Settings
from mdmem.capture.events import ANSWER, OTHER, PROMPT, TOOL, Event
from mdmem.capture.spool import cleaned, is_skipped
from mdmem.capture.tools import text_in, tool_event
from mdmem.notes.dates import read_date

Json = dict[str, Any]
_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:\\Users)[/\\][^/\\\s]+")
RECOGNISED_WITHIN = 50


@dataclass
class Transcript:
    agent: str
    session: str = ""
    cwd: str = ""
    branch: str | None = None
    repository: str | None = None
    """The address of its remote, where the transcript has it."""
    part: str = ""
    """Names a subagent's share of the session."""
    events: list[Event] = field(default_factory=list)

    def add(self, event: Event, when: object) -> None:
        moment = read_date(when)
        time = moment.timestamp() if moment else self.events[-1].time if self.events else 0.0
        if event.text.strip() or event.files:
            self.events.append(event._replace(time=time))

    def cleaned(self, settings: Settings) -> Iterator[Event]:
        """It may come from another machine, whose home folder is in its paths."""
        paths = (self.cwd, *(file for event in self.events for file in event.files))
        homes = {home[0] for path in paths if (home := _HOME.match(path))}
        redact = Redactor(settings.privacy_patterns, homes)
        top = self.cwd.replace("\\", "/").rstrip("/") + "/" if self.cwd else ""
        for event in self.events:
            files = tuple(file.replace("\\", "/").removeprefix(top) for file in event.files)
            if event.kind != TOOL:
                yield cleaned(event, redact, None)
            elif event.action != OTHER and not is_skipped(settings, event.tool):
                yield cleaned(event._replace(files=files), redact, settings.limits_field)


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _claude_code(records: Iterable[Json]) -> Transcript:
    made, calls = Transcript("claude-code"), {}
    for record in records:
        kind, when = record.get("type"), record.get("timestamp")
        if (
            kind not in ("user", "assistant")
            or record.get("isMeta")
            or record.get("isCompactSummary")
        ):
            continue
        if not made.session:
            made.session, made.cwd = str(record.get("sessionId", "")), str(record.get("cwd", ""))
            made.branch = record.get("gitBranch") or None
            made.part = str(record.get("agentId", "agent")) if record.get("isSidechain") else ""
        elif record.get("isSidechain") and not made.part:
            continue
        content = as_object(record.get("message")).get("content")
        blocks = as_objects(content) or [{"type": "text", "text": content}]
        text = text_in([block for block in blocks if block.get("type") == "text"])
        if not text.startswith("[Request interrupted"):
            made.add(Event(PROMPT if kind == "user" else ANSWER, text), when)
        for block in blocks:
            if block.get("type") == "tool_use":
                calls[block.get("id")] = str(block.get("name")), block.get("input")
            elif call := calls.pop(block.get("tool_use_id"), None):
                made.add(tool_event(*call, block, failed=bool(block.get("is_error"))), when)
    return made


def _codex(records: Iterable[Json]) -> Transcript:
    made, calls = Transcript("codex"), {}
    speakers = {"user_message": PROMPT, "UserMessage": PROMPT}
    speakers |= {"agent_message": ANSWER, "AgentMessage": ANSWER}

    def say(speaker: str, text: str, when: object) -> None:
        """Most files have each answer twice, and some only as a response."""
        event = Event(speaker, text.rpartition("## My request for Codex:")[2])
        if not made.events or made.events[-1][:2] != event[:2]:
            made.add(event, when)

    for record in records:
        payload, when = as_object(record.get("payload")), record.get("timestamp")
        item, kind = as_object(payload.get("item")) or payload, str(payload.get("type"))
        if record.get("type") == "session_meta" and not made.session:
            made.session, made.cwd = str(payload.get("id", "")), str(payload.get("cwd", ""))
            git = as_object(payload.get("git"))
            made.branch, made.repository = git.get("branch"), git.get("repository_url")
        elif record.get("type") == "event_msg" and (speaker := speakers.get(str(item.get("type")))):
            say(speaker, text_in(item.get("message") or item.get("content")), when)
        elif kind == "message" and payload.get("role") == "assistant":
            say(ANSWER, text_in(payload.get("content")), when)
        elif kind.endswith("_call"):
            arguments = payload.get("arguments") or payload.get("input")
            with suppress(ValueError, TypeError):
                arguments = json.loads(arguments or "")
            calls[payload.get("call_id")] = str(payload.get("name")), arguments
        elif kind.endswith("_call_output") and (call := calls.pop(payload.get("call_id"), None)):
            made.add(tool_event(*call, payload.get("output")), when)
    return made


def _gemini(records: Iterable[Json]) -> Transcript:
    made = Transcript("gemini")
    messages: dict[object, Json] = {}
    for record in records:
        made.session = made.session or str(record.get("sessionId", ""))
        if (rewound := record.get("$rewindTo")) in messages:
            messages = dict(list(messages.items())[: list(messages).index(rewound)])
        listed = as_objects(as_object(record.get("$set")).get("messages") or record.get("messages"))
        messages |= {each.get("id"): each for each in (*listed, record) if "id" in each}
    for message in messages.values():
        when = message.get("timestamp")
        if speaker := {"user": PROMPT, "gemini": ANSWER}.get(str(message.get("type"))):
            made.add(Event(speaker, text_in(message.get("content"))), when)
        for call in as_objects(message.get("toolCalls")):
            answers = (
                as_object(each.get("functionResponse")) for each in as_objects(call.get("result"))
            )
            response = [answer.get("response") for answer in answers]
            failed = call.get("status") in ("error", "cancelled")
            made.add(
                tool_event(str(call.get("name")), call.get("args"), response, failed=failed), when
            )
    return made


def opencode(export: Json) -> Transcript:
    info = as_object(export.get("info"))
    made = Transcript("opencode", str(info.get("id", "")), str(info.get("directory", "")))
    made.part = made.session if info.get("parentID") else ""
    for message in as_objects(export.get("messages")):
        about = as_object(message.get("info"))
        when, speaker = as_object(about.get("time")).get("created"), about.get("role")
        for part in as_objects(message.get("parts")):
            if part.get("type") == "text" and not part.get("synthetic"):
                made.add(
                    Event(
                        PROMPT if speaker == "user" else ANSWER,
                        re.sub(r'^"([^"]*)"$', r"\1", text_in(part)),
                    ),
                    when,
                )
            elif part.get("type") == "tool":
                state = as_object(part.get("state"))
                response, failed = (
                    state | as_object(state.get("metadata")),
                    state.get("status") == "error",
                )
                made.add(
                    tool_event(str(part.get("tool")), state.get("input"), response, failed=failed),
                    when,
                )
    return made


def from_records(records: Iterator[Json]) -> Transcript | None:
    """None if they are no transcript."""
    first: list[Json] = []
    for record in records:
        first.append(record)
        if "sessionId" in record and "message" in record:
            return _claude_code(chain(first, records))
        if record.get("type") == "session_meta":
            return _codex(chain(first, records))
        if "sessionId" in record and "projectHash" in record:
            return _gemini(chain(first, records))
        if "directory" in as_object(record.get("info")) and "messages" in record:
            return opencode(record)
        if len(first) > RECOGNISED_WITHIN:
            break
    return None


def read_lines(lines: Iterable[str]) -> Iterator[Json]:
    """A later record that was cut short is empty: the client was killed, or is still writing."""
    for number, line in enumerate(filter(str.strip, lines), 1):
        try:
            yield as_object(json.loads(line, strict=False))
        except (ValueError, RecursionError):
            if number == 1:
                raise invalid("it is cut short or damaged in line 1", "export it again") from None
            yield {}
