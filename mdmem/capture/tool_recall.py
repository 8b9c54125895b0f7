"""What an agent is told after a tool call: the notes behind the code, or the fix of the failure."""

from itertools import accumulate
from typing import NamedTuple

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.anchors.commits import CommitIndex
from mdmem.capture.events import RECALL_HEADING, RULES_HEADING
from mdmem.capture.injected import Told, telling, told_so_far
from mdmem.capture.team_news import with_news
from mdmem.projects.focus import Focus
from mdmem.recall.briefing import as_agent
from mdmem.recall.by_failure import known_fixes
from mdmem.recall.gists import gist, note_line, text_of
from mdmem.recall.page import quoted
from mdmem.recall.why import commit_index, reasons_for
from mdmem.results.sessions import Injected

PROMPT_WEIGHT = 1.0
LEAST_SCORE = 1.0
MOST_WRITTEN, MOST_SESSIONS = 3, 3
MOST_SESSIONS_A_PROMPT = 6
MOST_BYTES = 8000
RULE_BYTES, NOTE_BYTES, SESSION_BYTES = 1500, 600, 200
# New commits are read meanwhile, and only the daemon can go on with that afterwards.
DAEMON_WAIT_SECONDS, OWN_WAIT_SECONDS = 0.03, 1.0


class _Item(NamedTuple):
    mark: str
    """What is recorded once it is said."""
    text: str
    is_rule: bool = False
    is_session: bool = False


def recall_for_tool(
    view: VaultView,
    foci: list[Focus],
    errors: list[str],
    subagent: str,
    by: float | None,
) -> Injected:
    """`errors` are the telling lines of a command that failed. A subagent has its own context."""
    if not view.settings.recalls_for_tools:
        return Injected("")
    sources = with_sources(as_agent(view), wait=False)
    text = _for_tool(sources, foci, errors, subagent, by)
    return Injected(text if subagent else with_news(sources, text, by))


def _for_tool(
    view: VaultView, foci: list[Focus], errors: list[str], subagent: str, by: float | None
) -> str:
    prefix = f"{subagent}\0" if subagent else ""
    told = told_so_far(view)
    seen = {mark.removeprefix(prefix) for mark in told.seen if mark.startswith(prefix)}
    items = [_Item(*each) for each in known_fixes(view, view.redact.within(errors))]
    if foci:
        commits = commit_index(view, DAEMON_WAIT_SECONDS if view.is_watched else OWN_WAIT_SECONDS)
        items += view.read(lambda notes: _about_code(view, notes, commits, foci, told, seen))
    if all(item.mark in seen for item in items):
        return ""
    with telling(view, by) as told:
        new = {item.mark: item for item in items if prefix + item.mark not in told.seen}
        # What does not fit comes with the next call.
        sizes = accumulate(len(item.text.encode()) for item in new.values())
        items = [item for item, size in zip(new.values(), sizes, strict=True) if size < MOST_BYTES]
        rules = [item.text for item in items if item.is_rule]
        data = [item.text for item in items if not item.is_rule]
        parts = ((RULES_HEADING, rules), (RECALL_HEADING, data))
        text = "\n".join("\n".join([heading, *texts]) for heading, texts in parts if texts)
        told.texts.append(text)
        told.seen += [prefix + item.mark for item in items]
        told.sessions += sum(item.is_session for item in items)
    return text


def _about_code(
    view: VaultView,
    notes: Snapshot,
    commits: CommitIndex | None,
    foci: list[Focus],
    told: Told,
    seen: set[str],
) -> list[_Item]:
    reasons = reasons_for(notes, commits, foci)
    paths = notes.paths()
    scores = {
        key: reason.score + PROMPT_WEIGHT * told.scores.get(paths[key], 0)
        for key, reason in reasons.items()
        if paths[key] not in seen and notes.metadata_of(key).session != (view.caller.session or "")
    }
    good = {key for key, score in scores.items() if score >= LEAST_SCORE}
    if not good:
        return []
    entries = notes.entries_of(good & notes.injectable())
    rules = notes.rules() & entries.keys()
    best = sorted(entries, key=lambda k: (k in rules, scores[k], entries[k].updated), reverse=True)
    sessions = [key for key in best if entries[key].type.lower() == "session"]
    written = [key for key in best if key not in sessions][: len(rules) + MOST_WRITTEN]
    room = max(min(MOST_SESSIONS, MOST_SESSIONS_A_PROMPT - told.sessions), 0)
    items = []
    for key in written + sessions[:room]:
        entry = entries[key]
        if not (note := view.load_if_there(entry.path)):
            continue
        is_rule = key in rules and view.is_rule(note)
        kind = f"proposed {entry.type}" if note.flag("proposed") and not is_rule else entry.type
        line = note_line(notes, key, entry, kind, entry.updated[:10], reasons[key].text)
        if key in sessions:
            text = quoted(gist(note, SESSION_BYTES), NOTE_BYTES)
        elif is_rule and len(text_of(note).encode()) > RULE_BYTES:
            text = quoted("It is too long for here; read and follow it.", NOTE_BYTES)
        else:
            text = quoted(text_of(note), 4 * RULE_BYTES if is_rule else NOTE_BYTES)
        items.append(_Item(entry.path, line + text, is_rule, key in sessions))
    return items
