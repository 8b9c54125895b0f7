"""Agents' own transcripts, as events. The formats are internal, so unknown records are skipped."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from mdmem.capture.events import ANSWER, OTHER, PROMPT, TOOL, Event
from mdmem.capture.spool import cleaned, is_skipped
from mdmem.capture.tools import text_in, tool_event
from mdmem.config.settings import Settings
from mdmem.errors import invalid
from mdmem.notes.dates import read_date
from mdmem.privacy.redaction import Redactor

Json = dict[str, Any]
_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:\\Users)[/\\][^/\\\s]+")
RECOGNISED_WITHIN = 50


@dataclass
class Transcript:
    """A session or a chat, as it was read from a client's file."""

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
        if moment:
            time = moment.timestamp()
        elif self.events:
            time = self.events[-1].time
        else:
            time = 0.0
        if event.text.strip() or event.files:
            self.events.append(event._replace(time=time))

    def cleaned(self, settings: Settings, removed: dict[str, int] | None = None) -> Iterator[Event]:
        """Yield the events worth keeping, redacted.

        The transcript may come from another machine, so the home folders in its paths are hidden
        too. What is removed is counted in `removed`.
        """
        paths = (self.cwd, *(file for event in self.events for file in event.files))
        homes = {home[0] for path in paths if (home := _HOME.match(path))}
        redact = Redactor(settings.privacy_patterns, homes)
        if removed is not None:
            redact.removed = removed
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
    transcript = Transcript("claude-code")
    calls = {}
    for record in records:
        kind = record.get("type")
        when = record.get("timestamp")
        if (
            kind not in ("user", "assistant")
            or record.get("isMeta")
            or record.get("isCompactSummary")
        ):
            continue
        if not transcript.session:
            transcript.session = str(record.get("sessionId", ""))
            transcript.cwd = str(record.get("cwd", ""))
            transcript.branch = record.get("gitBranch") or None
            transcript.part = (
                str(record.get("agentId", "agent")) if record.get("isSidechain") else ""
            )
        elif record.get("isSidechain") and not transcript.part:
            continue
        content = as_object(record.get("message")).get("content")
        blocks = as_objects(content) or [{"type": "text", "text": content}]
        text = text_in([block for block in blocks if block.get("type") == "text"])
        if not text.startswith("[Request interrupted"):
            transcript.add(Event(PROMPT if kind == "user" else ANSWER, text), when)
        for block in blocks:
            if block.get("type") == "tool_use":
                calls[block.get("id")] = str(block.get("name")), block.get("input")
            elif call := calls.pop(block.get("tool_use_id"), None):
                transcript.add(tool_event(*call, block, failed=bool(block.get("is_error"))), when)
    return transcript


def _codex(records: Iterable[Json]) -> Transcript:
    transcript = Transcript("codex")
    calls = {}
    speakers = {"user_message": PROMPT, "UserMessage": PROMPT}
    speakers |= {"agent_message": ANSWER, "AgentMessage": ANSWER}

    def say(speaker: str, text: str, when: object) -> None:
        """Add a message once. Most files have each answer twice, and some only as a response."""
        event = Event(speaker, text.rpartition("## My request for Codex:")[2])
        if not transcript.events or transcript.events[-1][:2] != event[:2]:
            transcript.add(event, when)

    for record in records:
        payload = as_object(record.get("payload"))
        when = record.get("timestamp")
        item = as_object(payload.get("item")) or payload
        kind = str(payload.get("type"))
        if record.get("type") == "session_meta" and not transcript.session:
            transcript.session = str(payload.get("id", ""))
            transcript.cwd = str(payload.get("cwd", ""))
            git = as_object(payload.get("git"))
            transcript.branch = git.get("branch")
            transcript.repository = git.get("repository_url")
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
            transcript.add(tool_event(*call, payload.get("output")), when)
    return transcript


def _gemini(records: Iterable[Json]) -> Transcript:
    transcript = Transcript("gemini")
    messages: dict[object, Json] = {}
    for record in records:
        transcript.session = transcript.session or str(record.get("sessionId", ""))
        if (rewound := record.get("$rewindTo")) in messages:
            messages = dict(list(messages.items())[: list(messages).index(rewound)])
        listed = as_objects(as_object(record.get("$set")).get("messages") or record.get("messages"))
        messages |= {each.get("id"): each for each in (*listed, record) if "id" in each}
    for message in messages.values():
        when = message.get("timestamp")
        if speaker := {"user": PROMPT, "gemini": ANSWER}.get(str(message.get("type"))):
            transcript.add(Event(speaker, text_in(message.get("content"))), when)
        for call in as_objects(message.get("toolCalls")):
            answers = (
                as_object(each.get("functionResponse")) for each in as_objects(call.get("result"))
            )
            response = [answer.get("response") for answer in answers]
            failed = call.get("status") in ("error", "cancelled")
            transcript.add(
                tool_event(str(call.get("name")), call.get("args"), response, failed=failed), when
            )
    return transcript


def opencode(export: Json) -> Transcript:
    info = as_object(export.get("info"))
    transcript = Transcript("opencode", str(info.get("id", "")), str(info.get("directory", "")))
    transcript.part = transcript.session if info.get("parentID") else ""
    for message in as_objects(export.get("messages")):
        about = as_object(message.get("info"))
        when = as_object(about.get("time")).get("created")
        speaker = about.get("role")
        for part in as_objects(message.get("parts")):
            if part.get("type") == "text" and not part.get("synthetic"):
                text = re.sub(r'^"([^"]*)"$', r"\1", text_in(part))
                transcript.add(Event(PROMPT if speaker == "user" else ANSWER, text), when)
            elif part.get("type") == "tool":
                state = as_object(part.get("state"))
                response = state | as_object(state.get("metadata"))
                failed = state.get("status") == "error"
                name = str(part.get("tool"))
                transcript.add(tool_event(name, state.get("input"), response, failed=failed), when)
    return transcript


def from_records(records: Iterator[Json]) -> Transcript | None:
    """Read a transcript of whichever client wrote the records, or return None if they are none."""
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
    """Yield the JSON object on each line.

    A record after the first that was cut short comes as an empty one: the client was killed, or is
    still writing.
    """
    for number, line in enumerate(filter(str.strip, lines), 1):
        try:
            yield as_object(json.loads(line, strict=False))
        except (ValueError, RecursionError):
            if number == 1:
                raise invalid("it is cut short or damaged in line 1", "export it again") from None
            yield {}
