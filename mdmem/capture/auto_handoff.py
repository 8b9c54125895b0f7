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
from mdmem.notes.prose import blockquote, contained
from mdmem.notes.templates import render_note
from mdmem.sync.operation import Write

LIFE = "3d"
PROMPT_BYTES, ANSWER_BYTES = 300, 900


def _uncommitted(repository: Repository) -> list[str]:
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    return [line[3:] for line in split_z(repository.ask("status", *options))]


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


def _text(session: Document, turns: list[Turn], files: list[str]) -> str:
    prompt = next((turn.prompt for turn in reversed(turns) if turn.prompt), "")
    failing = [runs for runs in turns[-1].commands.values() if runs[-1].failed]
    parts = (
        f"Left uncommitted: {digest.listed(files, digest.MOST_EDITED)}.",
        f"Last asked:\n{blockquote(excerpt(prompt, PROMPT_BYTES))}" if prompt else "",
        contained(excerpt(turns[-1].answer, ANSWER_BYTES)) or "It stopped in the middle of a turn.",
        "\n".join(f"- {digest.outcome_of(runs)}" for runs in failing[-3:]),
        f"The whole session: {link_to(session.path)}",
    )
    return "\n\n".join(filter(None, parts))


def handoff_writes(
    context: Context, folder: str, session: Document, turns: list[Turn]
) -> list[Write]:
    """A new handoff if one is due, and the removal of the automatic ones that it outdates."""
    scope, device = context.scope, context.place.home.device
    if not (repository := scope.work.repository):
        return []
    dirty = _uncommitted(repository)
    files = _left_by(repository, dirty, turns)

    def survey(store: Store) -> tuple[list[str], bool]:
        standing, outdated, written = Standing(context, store), [], False
        own = scope.projects.members.get(scope.project, set()) if scope.project else set()
        for key, entry in store.catalog.entries(
            store.catalog.having("type", "handoff") & own
        ).items():
            marks = store.marks_of(key)
            here = marks.branch == scope.branch
            if not marks.auto:
                written |= here and not marks.accepted and entry.created >= timestamp(turns[0].time)
            elif not marks.pinned:
                # Edits that another machine left are still there, however clean this one is.
                settled = device[-6:] in entry.path and set(marks.files).isdisjoint(dirty)
                if key in standing.expired or (here and (files or settled)):
                    outdated.append(entry.path)
        return outdated, written

    outdated, written = context.read(survey)
    writes = [Write(path, context.load(path).raw, None) for path in outdated]
    if files and not written:
        header = {
            "id": new_id(),
            "title": f"Unfinished: {session.title}",
            "type": "handoff",
            "created": timestamp(),
            "agent": context.agent,
            "session": scope.caller.session,
            "branch": scope.branch,
            "auto": True,
            "files": files[: digest.MOST_EDITED],
            "forget_after": deadline(LIFE),
        }
        raw = encoded(render_note(context.place.root, header, _text(session, turns, files)))
        writes.append(Write(folder + handoff_name(context), None, raw))
    return writes
