"""The handoff that a session leaves by itself when it stops with uncommitted edits."""

from contextlib import suppress

from mdmem.base.git import split_z
from mdmem.base.repository import Repository
from mdmem.capture import digest
from mdmem.capture.digest import Turn
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.handoffs import handoff_name
from mdmem.memory.page import excerpt
from mdmem.memory.retention import deadline
from mdmem.memory.standing import Standing
from mdmem.memory.ties import link_to
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.notes.names import new_id
from mdmem.notes.prose import contained, headline
from mdmem.notes.templates import render_note
from mdmem.sync.operation import Write

LIFE = "3d"
PROMPT_BYTES, ANSWER_BYTES = 300, 700


def _left_by(repository: Repository, dirty: list[str], turns: list[Turn]) -> list[str]:
    """A command can change files too, and then only their times tell."""
    edited = set(digest.edited_in(turns))
    if runs := [run.time for turn in turns for each in turn.commands.values() for run in each]:
        tracked = set(split_z(repository.ask("diff", "--name-only", "-z", "--no-ext-diff", "HEAD")))
        for name in tracked.intersection(dirty):
            with suppress(OSError):
                if turns[0].time <= (repository.root / name).stat().st_mtime <= max(runs):
                    edited.add(name)
    return [name for name in dirty if name in edited]


def _task_and_text(session: Document, turns: list[Turn], files: list[str]) -> tuple[str, str]:
    """From the last task that was worked on. A closing "thanks" says nothing."""
    worked = turns[: max(at for at, turn in enumerate(turns) if turn.tools) + 1]
    task = next(reversed(digest.telling(worked)), worked[-1])
    since = worked[worked.index(task) :]
    answers = dict.fromkeys(excerpt(turn.answer, ANSWER_BYTES) for turn in (task, since[-1]))
    failing = [runs for runs in since[-1].commands.values() if runs[-1].failed]
    # What its owner has cut from the session's note must not come back here.
    if any(digest.rendered(turn) not in session.body for turn in since):
        task, answers, failing = Turn(task.time), {}, []
    title = headline(task.prompt) or session.title
    parts = (
        f"Left uncommitted: {digest.listed(files, digest.MOST_EDITED)}.",
        f"Asked: {contained(excerpt(task.prompt, PROMPT_BYTES))}"
        if task.prompt not in ("", title)
        else "",
        *map(contained, answers),
        "" if since[-1].answer else "It stopped in the middle of a turn.",
        "\n".join(f"- {digest.outcome_of(runs)}" for runs in failing[-3:]),
        f"The whole session: {link_to(session.path)}",
    )
    return title, "\n\n".join(filter(None, parts))


def handoff_writes(
    context: Context, folder: str, branch: str | None, session: Document, turns: list[Turn]
) -> list[Write]:
    """A new handoff if one is due, and the removal of the automatic ones that it outdates."""
    scope, suffix = context.scope, context.place.home.device_suffix
    if not (repository := scope.work.repository):
        return []
    dirty = repository.uncommitted()
    files = _left_by(repository, dirty, turns)

    def survey(store: Store) -> tuple[list[str], bool]:
        standing, outdated, written = Standing(context, store), [], False
        own = scope.projects.members.get(scope.project, set()) if scope.project else set()
        for key, entry in store.catalog.entries(
            store.catalog.having("type", "handoff") & own
        ).items():
            marks = store.marks_of(key)
            here = marks.branch == branch
            if not marks.auto:
                written |= here and not marks.accepted and entry.created >= timestamp(turns[0].time)
            elif not marks.pinned:
                # Edits that another machine left are still there, however clean this one is.
                settled = suffix in entry.path and set(marks.files).isdisjoint(dirty)
                if key in standing.expired or (here and (files or settled)):
                    outdated.append(entry.path)
        return outdated, written

    outdated, written = context.read(survey)
    writes = [Write(path, context.load(path).raw, None) for path in outdated]
    if files and not written:
        task, text = _task_and_text(session, turns, files)
        header = {
            "id": new_id(),
            "title": f"Unfinished: {task}",
            "type": "handoff",
            "created": timestamp(),
            "agent": context.agent,
            "session": scope.caller.session,
            "branch": branch,
            "auto": True,
            "files": files[: digest.MOST_EDITED],
            "commit": repository.ask("rev-parse", "--short=10", "HEAD").decode().strip() or None,
            "forget_after": deadline(LIFE),
        }
        raw = encoded(render_note(context.place.root, header, text))
        writes.append(Write(folder + handoff_name(context), None, raw))
    return writes
