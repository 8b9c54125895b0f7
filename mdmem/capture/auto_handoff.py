"""The handoff that a session leaves by itself when it stops with uncommitted edits."""

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.capture import digest
from mdmem.capture.digest import Turn
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.notes.metadata import SESSION_NOTE
from mdmem.notes.names import new_id
from mdmem.notes.prose import contained, headline
from mdmem.notes.templates import render_note
from mdmem.ops.relations import link_to
from mdmem.ops.retention import deadline
from mdmem.recall.handoffs import handoff_name
from mdmem.recall.page import excerpt
from mdmem.results.remote import UncommittedWork

LIFE = "3d"
PROMPT_BYTES = 300
ANSWER_BYTES = 700


def _left_by(left: UncommittedWork, turns: list[Turn]) -> list[str]:
    """Return the dirty files that the session changed. For a command, only their times tell."""
    edited = set(digest.edited_in(turns))
    runs = [run.time for turn in turns for each in turn.commands.values() for run in each]
    if runs:
        times = left.changed_at.items()
        edited.update(name for name, time in times if turns[0].time <= time <= max(runs))
    return [name for name in left.files if name in edited]


def _task_and_text(session: Document, turns: list[Turn], files: list[str]) -> tuple[str, str]:
    """Describe the last task that was worked on. A closing "thanks" says nothing."""
    worked = turns[: max(at for at, turn in enumerate(turns) if turn.tools) + 1]
    task = next(reversed(digest.telling(worked)), worked[-1])
    since = worked[worked.index(task) :]
    answers = dict.fromkeys(excerpt(turn.answer, ANSWER_BYTES) for turn in (task, since[-1]))
    failing = [runs for runs in since[-1].commands.values() if runs[-1].failed]
    # What its owner has cut from the session's note must not come back here.
    if any(digest.rendered(turn) not in session.body for turn in since):
        task = Turn(task.time)
        answers = {}
        failing = []
    title = headline(task.prompt) or session.title
    parts = [f"Left uncommitted: {digest.listed(files, digest.MOST_EDITED)}."]
    if task.prompt not in ("", title):
        parts.append(f"Asked: {contained(excerpt(task.prompt, PROMPT_BYTES))}")
    parts += map(contained, answers)
    if not since[-1].answer:
        parts.append("It stopped in the middle of a turn.")
    parts.append("\n".join(f"- {digest.outcome_of(runs)}" for runs in failing[-3:]))
    parts.append(f"The whole session: {link_to(session.path)}")
    return title, "\n\n".join(filter(None, parts))


def handoff_changes(
    view: VaultView,
    folder: str,
    branch: str | None,
    session: Document,
    turns: list[Turn],
    left: UncommittedWork,
) -> list[Change]:
    """Return a new handoff if one is due, and the removal of outdated automatic ones."""
    scope = view.scope
    suffix = view.machine[-6:]
    files = _left_by(left, turns)

    def survey(notes: Snapshot) -> tuple[list[str], bool]:
        """Return the automatic handoffs that are outdated, and whether the session wrote one."""
        outdated = []
        written = False
        own = notes.of_type("handoff") & notes.members(scope.project)
        for key, entry in notes.entries_of(own).items():
            metadata = notes.metadata_of(key)
            here = metadata.branch == branch
            if not metadata.auto:
                if here and not metadata.accepted and entry.created >= timestamp(turns[0].time):
                    written = True
            elif not metadata.pinned:
                # Edits that another machine left are still there, however clean this one is.
                settled = suffix in entry.path and set(metadata.files).isdisjoint(left.files)
                if key in notes.lifecycle.expired or (here and (files or settled)):
                    outdated.append(entry.path)
        return outdated, written

    outdated, written = view.read(survey)
    changes = [Change(note, None) for note in map(view.load_if_there, outdated) if note]
    if files and not written:
        task, text = _task_and_text(session, turns, files)
        header = {
            "id": new_id(),
            "title": f"Unfinished: {task}",
            "type": "handoff",
            "created": timestamp(),
            "agent": view.agent,
            "session": scope.caller.session,
            "branch": branch,
            "machine": view.machine,
            "auto": True,
            SESSION_NOTE: link_to(session.path),
            "files": files[: digest.MOST_EDITED],
            "commit": left.commit,
            "forget_after": deadline(LIFE),
        }
        raw = encoded(render_note(view.location.root, header, text))
        changes.append(Change(None, view.parse(folder + handoff_name(view), raw)))
    return changes
