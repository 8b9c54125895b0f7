"""From a session's events to text that its owner would want to read. No model is involved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from mdmem.capture.events import ANSWER, COMMAND, EDIT, END, PROMPT, READ, Event
from mdmem.notes.markdown import parse_structure
from mdmem.notes.prose import blockquote, code, contained, headline
from mdmem.recall.page import excerpt

PROMPT_BYTES, ANSWER_BYTES, COMMAND_BYTES = 1500, 3000, 160
MOST_COMMANDS, MOST_EDITED, MOST_READ = 8, 20, 5
# With no edit and no command, less than this is a greeting or a quick look.
LEAST_PROMPT_BYTES, LEAST_TALK_BYTES = 20, 60
_TELLING = re.compile(r"(?i)\b(\d+ (passed|failed|tests?|errors?)|\w*error|fatal|panic|denied)\b")
_FENCE = re.compile(r" *(`{3,}|~{3,})")
_FRAME = re.compile(r"(?i)\s*+(exit code|process group|wall time|chunk id|signal|</?\w+>|\W*+$)")


@dataclass
class Turn:
    """One prompt, with the tool calls and the answer that followed it."""

    time: float
    prompt: str = ""
    answer: str = ""
    tools: list[Event] = field(default_factory=list)

    def files(self, action: str) -> list[str]:
        return list(dict.fromkeys(f for e in self.tools if e.action == action for f in e.files))

    @property
    def commands(self) -> dict[str, list[Event]]:
        """Map each command line to its runs, with the line that was run last at the end."""
        runs: dict[str, list[Event]] = {}
        for event in self.tools:
            if event.action == COMMAND:
                runs[event.text] = [*runs.pop(event.text, []), event]
        return runs


def repeats(events: Iterable[Event]) -> Iterator[bool]:
    """Tell for each event whether it repeats an earlier one.

    Some clients run another client's hooks as well as their own.
    """
    last = None
    seen = set()
    for event in events:
        if event.id:
            yield (event.kind, event.id) in seen
        else:
            yield (event.kind, event.text) == last
        seen.add((event.kind, event.id))
        last = (event.kind, event.text) if event.kind in (PROMPT, ANSWER) else None


def turns_of(events: Iterable[Event]) -> list[Turn]:
    turns: list[Turn] = []
    for event in events:
        if event.kind == END:
            continue
        if not turns or event.kind == PROMPT:
            turns.append(Turn(event.time))
        if event.kind == PROMPT:
            turns[-1].prompt = event.text
        elif event.kind == ANSWER:
            turns[-1].answer = "\n\n".join(filter(None, (turns[-1].answer, event.text)))
        else:
            turns[-1].tools.append(event)
    return [turn for turn in turns if turn.prompt or turn.answer or turn.tools]


def edited_in(turns: list[Turn]) -> list[str]:
    return list(dict.fromkeys(file for turn in turns for file in turn.files(EDIT)))


def is_trivial(turns: list[Turn]) -> bool:
    if edited_in(turns) or any(turn.commands for turn in turns):
        return False
    asked = max((len(turn.prompt.encode()) for turn in turns), default=0)
    talk = sum(len((turn.prompt + turn.answer).encode()) for turn in turns)
    return asked < LEAST_PROMPT_BYTES or talk < LEAST_TALK_BYTES


def telling(turns: list[Turn]) -> list[Turn]:
    """Return the turns whose prompt says what the work is, unlike a greeting or a "go on"."""
    asked = [turn for turn in turns if headline(turn.prompt)]
    long = [turn for turn in asked if len(turn.prompt.encode()) >= LEAST_PROMPT_BYTES]
    return long or [turn for turn in asked if turn.tools] or asked


def title_of(turns: list[Turn]) -> str:
    edited = ", ".join(edited_in(turns))
    fallback = f"Edited {edited}" if edited else turns[0].answer
    return headline(next((turn.prompt for turn in telling(turns)), fallback)) or "Session"


def listed(files: list[str], most: int) -> str:
    more = f" and {len(files) - most} more" if len(files) > most else ""
    return ", ".join(map(code, files[:most])) + more


def outcome_of(runs: list[Event]) -> str:
    """Describe a command's runs in one line: the command, how it ended, and its key output."""
    last = runs[-1]
    lines = [line for line in last.output.splitlines() if not _FRAME.match(line)]
    results = [line for line in lines if _TELLING.search(line)]
    if not results and last.failed is not False:
        results = lines
    message = results[-1].strip("= ").removeprefix("Output: ") if results else ""
    recovered = "ok after failing" if any(run.failed for run in runs) else "ok"
    state = {True: "failed", False: recovered, None: "ran"}[last.failed]
    outcome = f"{code(excerpt(last.text, COMMAND_BYTES))}: {state}"
    return outcome + (f", {code(excerpt(message, COMMAND_BYTES))}" if message else "")


def _with_fence_closed(text: str) -> str:
    """Close a code fence that `text` leaves open, which would take in the rest of the note."""
    if "```" in text or "~~~" in text:
        followed = f"{text}\n\nMore"
        for start, end in parse_structure(followed).code[-1:]:
            if end == len(followed) and (fence := _FENCE.match(text, start)):
                return f"{text}\n{fence[1]}"
    return text


def _messages(turn: Turn, *, whole: bool) -> tuple[str, str, str]:
    """Return a turn's title, its quoted prompt unless the title has all of it, and its answer.

    A whole turn has them as they were written. A digest cuts them, and fits them into the note.
    """
    if whole:
        title = contained(headline(turn.prompt))
        lines = turn.prompt.replace("\r\n", "\n").split("\n")
        quoted = "\n".join(f"> {line}" if line else ">" for line in lines)
        answer = _with_fence_closed(turn.answer.replace("\r\n", "\n"))
        return title, quoted if turn.prompt != title else "", answer
    prompt = excerpt(turn.prompt, PROMPT_BYTES)
    title = headline(prompt)
    quoted = blockquote(prompt) if prompt != title else ""
    return contained(title), quoted, contained(excerpt(turn.answer, ANSWER_BYTES))


def rendered(turn: Turn, *, whole: bool = False) -> str:
    title, prompt, answer = _messages(turn, whole=whole)
    edited = turn.files(EDIT)
    runs = list(turn.commands.values())
    read = [file for file in turn.files(READ) if file not in edited]
    work = []
    if read:
        work.append(f"Read {listed(read, MOST_READ)}")
    if edited:
        work.append(f"Edited {listed(edited, MOST_EDITED)}")
    kept = sorted(range(len(runs)), key=lambda at: (bool(runs[at][-1].failed), at))[-MOST_COMMANDS:]
    work += [outcome_of(runs[at]) for at in sorted(kept)]
    if len(runs) > len(kept):
        work.append(f"Other commands: {len(runs) - len(kept)}")
    parts = (
        f"## {datetime.fromtimestamp(turn.time):%H:%M} {title}".rstrip(),
        prompt,
        "\n".join(f"- {line}" for line in work),
        answer,
    )
    return "\n\n".join(filter(None, parts))
