"""From a session's events to text that its owner would want to read. No model is involved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from mdmem.capture.events import ANSWER, CHOICE, COMMAND, EDIT, END, PLAN, PROMPT, READ, TOOL, Event
from mdmem.capture.fixes import Fix, errors_of, fixes_in
from mdmem.notes.markdown import parse_structure
from mdmem.notes.prose import blockquote, code, contained, headline
from mdmem.recall.page import excerpt
from mdmem.recall.session_text import FIXED

PROMPT_BYTES, ANSWER_BYTES, COMMAND_BYTES = 1500, 3000, 160
PLAN_BYTES, CHOICE_BYTES = 3000, 500
MOST_COMMANDS, MOST_EDITED, MOST_READ, MOST_FIXES = 8, 20, 5, 8
# With no edit and no command, less than this is a greeting or a quick look.
LEAST_PROMPT_BYTES, LEAST_TALK_BYTES = 20, 60
_TELLING = re.compile(r"(?i)\b(\d+ (passed|failed|tests?|errors?)|\w*error|fatal|panic|denied)\b")
# git prints this of each commit that it makes.
_COMMIT = re.compile(r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)")
_SMALL_TALK = re.compile(
    r"(?i)(?>(?:\W*+\b(?:hi|hello|hey|thanks?|you|ok(?:ay)?|yes|good|great|nice|cool|perfect|bye"
    r"|go on|continue)\b)*)\W*+|/[\w:-]+"
)
# An agent's answer must not pass for what the user said, or for what was seen to happen.
_LIKE_A_RECORD = re.compile(r"(?m)^(?:- (?:The user:|Fixed `|Committed `)|> Approved plan:)")
_FENCE = re.compile(r" *(`{3,}|~{3,})")
_FRAME = re.compile(r"(?i)\s*+(exit code|process group|wall time|chunk id|signal|</?\w+>|\W*+$)")


@dataclass
class Turn:
    """One prompt, with the tool calls and the answer that followed it."""

    time: float
    prompt: str = ""
    answer: str = ""
    tools: list[Event] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)
    """The failures that were seen to be fixed in this turn. They may be of an earlier one."""

    @property
    def is_empty(self) -> bool:
        """Whether nothing was done in it, and nothing said but a greeting or a "go on"."""
        says_little = len(self.answer.encode()) < LEAST_TALK_BYTES
        return not self.tools and says_little and bool(_SMALL_TALK.fullmatch(self.prompt))

    @property
    def commits(self) -> dict[str, str]:
        """Map the id of each commit that was made to its subject."""
        runs = (each for each in self.tools if each.action == COMMAND and "git" in each.text)
        return dict(pair for run in runs for pair in _COMMIT.findall(run.output))

    def said(self, action: str) -> list[str]:
        return [event.text for event in self.tools if event.action == action and event.text]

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


def turns_of(events: Iterable[Event], earlier: Iterable[Event] = ()) -> list[Turn]:
    """Group events into turns. The session's `earlier` events may hold what these fix."""
    events = list(events)
    fixes: dict[int, list[Fix]] = {}
    for success, fix in fixes_in(each for each in (*earlier, *events) if each.kind == TOOL):
        fixes.setdefault(id(success), []).append(fix)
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
            turns[-1].fixes += fixes.get(id(event), ())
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


def _main_prompt(turns: list[Turn]) -> str:
    """Return the prompt that led to the most work. A "go on" continues the one before it."""
    asking = set(map(id, telling(turns)))
    work: dict[str, int] = {}
    prompt = ""
    for turn in turns:
        if id(turn) in asking:
            prompt = turn.prompt
        if prompt:
            done = 3 * len(turn.files(EDIT)) + len(turn.commands)
            work[prompt] = work.get(prompt, 0) + done
    return max(work, key=work.__getitem__, default="")


def title_of(turns: list[Turn]) -> str:
    edited = ", ".join(edited_in(turns))
    fallback = f"Edited {edited}" if edited else turns[0].answer
    return headline(_main_prompt(turns) or fallback) or "Session"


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
    messages = errors_of(last)[:2] or [each.strip("= ") for each in results[-1:]]
    recovered = "ok after failing" if any(run.failed for run in runs) else "ok"
    state = {True: "failed", False: recovered, None: "ran"}[last.failed]
    outcome = f"{code(excerpt(last.text, COMMAND_BYTES))}: {state}"
    shown = (code(excerpt(each.removeprefix("Output: "), COMMAND_BYTES)) for each in messages)
    return ", ".join([outcome, *shown])


def _fixed(fix: Fix) -> str:
    """Describe a fix, with the failure's lines under it, as `recall.session_text` reads it."""
    steps = [f"edited {listed(fix.edited, MOST_READ)}"] if fix.edited else []
    steps += [f"ran {code(excerpt(command, COMMAND_BYTES))}" for command in fix.ran[-3:]]
    errors = "".join(f"\n  - {code(line)}" for line in fix.errors)
    return f"{FIXED}{code(excerpt(fix.command, COMMAND_BYTES))}: {'; '.join(steps)}{errors}"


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
    answer = _LIKE_A_RECORD.sub(r"\\\g<0>", contained(excerpt(turn.answer, ANSWER_BYTES)))
    return contained(title), quoted, answer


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
    work += map(_fixed, turn.fixes[-MOST_FIXES:])
    work += [f"Committed {code(each)} {code(subject)}" for each, subject in turn.commits.items()]
    for choice in turn.said(CHOICE):
        work.append(f"The user: {contained(' '.join(excerpt(choice, CHOICE_BYTES).split()))}")
    plans = [blockquote(f"Approved plan:\n\n{excerpt(p, PLAN_BYTES)}") for p in turn.said(PLAN)]
    parts = (
        f"## {datetime.fromtimestamp(turn.time):%H:%M} {title}".rstrip(),
        prompt,
        *plans[-1:],
        "\n".join(f"- {line}" for line in work),
        answer,
    )
    return "\n\n".join(filter(None, parts))
