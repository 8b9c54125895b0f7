"""Agents' own transcripts, as events. The formats are internal, so unknown records are counted."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from mdmem.capture import omissions
from mdmem.capture.events import ANSWER, OTHER, PROMPT, TOOL, Event, without_injected
from mdmem.capture.omissions import CONTEXT, TOOL_CALL, kind_of
from mdmem.capture.spool import cleaned, is_skipped
from mdmem.capture.tools import text_in, tool_event
from mdmem.config.settings import Settings
from mdmem.errors import invalid
from mdmem.notes.dates import read_date
from mdmem.privacy.redaction import Redactor

Json = dict[str, Any]
_HOME = re.compile(r"(?:/home|/Users|[A-Za-z]:\\Users)[/\\][^/\\\s]+")
_BLANK_LINES = re.compile(r"\A\s*\n")
# Claude Code writes these ahead of the first message, and some files have nothing else.
_CLAUDE_CODE_OPENINGS = ("file-history-snapshot", "queue-operation")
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
    omitted: Counter[str] = field(default_factory=Counter)
    """How many parts of each kind became no event."""
    has_injected_text: bool = True
    """Whether its client and hooks put text of their own into messages. A web chat has none."""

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
        elif event.kind == TOOL:
            self.omitted[TOOL_CALL] += 1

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
                text = redact(self._own_words(event.text), is_prompt=event.kind == PROMPT)
                # The first line keeps its indent, which can make it code.
                yield event._replace(text=_BLANK_LINES.sub("", text).rstrip())
            elif _is_kept(event, settings):
                yield cleaned(event._replace(files=files), redact, settings.limits_field)

    def omissions(self, settings: Settings) -> Counter[str]:
        """Count by kind all that the source held and `cleaned` does not yield."""
        counts = self.omitted.copy()
        for event in self.events:
            if event.kind == TOOL:
                counts[TOOL_CALL] += not _is_kept(event, settings)
            else:
                counts[CONTEXT] += self._own_words(event.text) != event.text
        return counts

    def _own_words(self, text: str) -> str:
        own = without_injected(text) if self.has_injected_text else text
        return text if own == text.strip() else own


def _is_kept(call: Event, settings: Settings) -> bool:
    return call.action != OTHER and not is_skipped(settings, call.tool)


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _omit_record(transcript: Transcript, record: Json, given_type: object) -> None:
    transcript.omitted[kind_of("record", given_type) if record else omissions.DAMAGED] += 1


def _claude_code_message(transcript: Transcript, record: Json) -> tuple[str, Any] | None:
    """Return a record's speaker and content, or count the record if it is no message."""
    kind = record.get("type")
    attachment = as_object(record.get("attachment"))
    if attachment.get("type") == "queued_command":  # It was typed while the agent was working.
        return PROMPT, attachment.get("prompt")
    if attachment:
        transcript.omitted[kind_of("attachment", attachment.get("type"))] += 1
    elif kind not in ("user", "assistant"):
        _omit_record(transcript, record, kind)
    elif record.get("isCompactSummary"):
        transcript.omitted[omissions.SUMMARY] += 1
    elif record.get("isMeta"):
        transcript.omitted[CONTEXT] += 1
    else:
        return PROMPT if kind == "user" else ANSWER, as_object(record.get("message")).get("content")
    return None


def _claude_code(records: Iterable[Json]) -> Transcript:
    transcript = Transcript("claude-code")
    calls = {}
    for record in records:
        if not (message := _claude_code_message(transcript, record)):
            continue
        speaker, content = message
        when = record.get("timestamp")
        if not transcript.session:
            transcript.session = str(record.get("sessionId", ""))
            transcript.cwd = str(record.get("cwd", ""))
            transcript.branch = record.get("gitBranch") or None
            transcript.part = (
                str(record.get("agentId", "agent")) if record.get("isSidechain") else ""
            )
        elif record.get("isSidechain") and not transcript.part:
            transcript.omitted["subagent's message"] += 1
            continue
        blocks = as_objects(content) or [{"type": "text", "text": content}]
        text = text_in([block for block in blocks if block.get("type") == "text"])
        if text.startswith("[Request interrupted"):
            transcript.omitted[CONTEXT] += 1
        else:
            transcript.add(Event(speaker, text), when)
        for block in blocks:
            if block.get("type") == "tool_use":
                calls[block.get("id")] = str(block.get("name")), block.get("input")
            elif call := calls.pop(block.get("tool_use_id"), None):
                transcript.add(tool_event(*call, block, failed=bool(block.get("is_error"))), when)
            elif block.get("type") != "text":
                transcript.omitted[kind_of("block", block.get("type"))] += 1
    transcript.omitted[TOOL_CALL] += len(calls)  # These never returned.
    return transcript


def _codex(records: Iterable[Json]) -> Transcript:
    transcript = Transcript("codex")
    calls = {}
    speakers = {"user_message": PROMPT, "UserMessage": PROMPT}
    speakers |= {"agent_message": ANSWER, "AgentMessage": ANSWER}

    def say(speaker: str, text: str, when: object) -> None:
        """Add a message once. Most files have each answer twice, and some only as a response."""
        editor_state, marker, request = text.partition("## My request for Codex:")
        event = Event(speaker, request if marker and speaker == PROMPT else text)
        if not transcript.events or transcript.events[-1][:2] != event[:2]:
            transcript.add(event, when)
            transcript.omitted[CONTEXT] += bool(editor_state and event.text != text)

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
            for key in ("images", "local_images"):
                transcript.omitted[omissions.IMAGE] += len(item.get(key) or ())
        elif kind == "message" and payload.get("role") == "assistant":
            say(ANSWER, text_in(payload.get("content")), when)
        elif kind.endswith("_call"):
            arguments = payload.get("arguments") or payload.get("input")
            with suppress(ValueError, TypeError):
                arguments = json.loads(arguments or "")
            calls[payload.get("call_id") or object()] = str(payload.get("name")), arguments
        elif kind.endswith("_call_output") and (call := calls.pop(payload.get("call_id"), None)):
            transcript.add(tool_event(*call, payload.get("output")), when)
        elif kind == "message":  # It has instructions, or a prompt's copy for the model.
            transcript.omitted[CONTEXT] += 1
        else:
            _omit_record(transcript, record, item.get("type") or record.get("type"))
    transcript.omitted[TOOL_CALL] += len(calls)
    return transcript


def _gemini(records: Iterable[Json]) -> Transcript:
    transcript = Transcript("gemini")
    messages: dict[object, Json] = {}
    for record in records:
        transcript.session = transcript.session or str(record.get("sessionId", ""))
        if (rewound := record.get("$rewindTo")) in messages:
            kept = list(messages).index(rewound)
            transcript.omitted[omissions.REDONE] += len(messages) - kept
            messages = dict(list(messages.items())[:kept])
        elif not record.keys() & {"sessionId", "id", "$set"}:
            _omit_record(transcript, record, next(iter(record), None))
        listed = as_objects(as_object(record.get("$set")).get("messages") or record.get("messages"))
        messages |= {each.get("id"): each for each in (*listed, record) if "id" in each}
    for message in messages.values():
        when = message.get("timestamp")
        if speaker := {"user": PROMPT, "gemini": ANSWER}.get(str(message.get("type"))):
            transcript.add(Event(speaker, text_in(message.get("content"))), when)
            parts = (part for part in as_objects(message.get("content")) if "text" not in part)
            transcript.omitted.update(kind_of("block", next(iter(part), None)) for part in parts)
        else:
            transcript.omitted[kind_of("message", message.get("type"))] += 1
        transcript.omitted[omissions.REASONING] += len(as_objects(message.get("thoughts")))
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
    """Read a session as OpenCode exports it.

    In version 1 a message is its `info` and `parts`. In version 2 it has a `type` of its own.
    """
    info = as_object(export.get("info"))
    transcript = Transcript("opencode", str(info.get("id", "")), _opencode_folder(export))
    transcript.part = transcript.session if info.get("parentID") else ""
    for message in as_objects(export.get("messages")):
        about = as_object(message.get("info")) or message
        when = as_object(about.get("time")).get("created")
        kind = about.get("role") or about.get("type")
        if kind == "shell":  # The user ran it.
            transcript.add(tool_event("shell", message, message), when)
        elif kind in ("user", "assistant"):
            transcript.omitted[omissions.FILE] += len(as_objects(message.get("files")))
            parts = message.get("parts") or message.get("content")
            for part in as_objects(parts or [{"type": "text", "text": message.get("text")}]):
                _opencode_part(transcript, PROMPT if kind == "user" else ANSWER, part, when)
        else:
            _omit_record(transcript, message, kind)
    return transcript


def _opencode_folder(export: Json) -> str:
    info = as_object(export.get("info"))
    return str(info.get("directory") or as_object(info.get("location")).get("directory") or "")


def _opencode_part(transcript: Transcript, speaker: str, part: Json, when: object) -> None:
    if part.get("synthetic"):
        transcript.omitted[CONTEXT] += 1
    elif part.get("type") == "text":
        text = text_in(part)
        if speaker == PROMPT:  # `opencode run` puts quotes around an argument that has a space.
            text = re.sub(r'\A"([^" ]* [^"]*)"\Z', r"\1", text)
        transcript.add(Event(speaker, text), when)
    elif part.get("type") == "tool":
        state = as_object(part.get("state"))
        response = state | as_object(state.get("metadata"))
        failed = state.get("status") == "error"
        name = str(part.get("tool") or part.get("name"))
        transcript.add(tool_event(name, state.get("input"), response, failed=failed), when)
    else:
        transcript.omitted[kind_of("block", part.get("type")) if part else omissions.DAMAGED] += 1


def from_records(records: Iterator[Json]) -> Transcript | None:
    """Read a transcript of whichever client wrote the records, or return None if they are none."""
    first: list[Json] = []
    for record in records:
        first.append(record)
        is_opening = "leafUuid" in record or record.get("type") in _CLAUDE_CODE_OPENINGS
        if is_opening or ("sessionId" in record and as_object(record.get("message"))):
            return _claude_code(chain(first, records))
        if record.get("type") == "session_meta":
            return _codex(chain(first, records))
        if "sessionId" in record and "projectHash" in record:
            return _gemini(chain(first, records))
        if _opencode_folder(record) and "messages" in record:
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
