"""Reading an old version of a note, and bringing one back."""

from mdmem.access import history, holds
from mdmem.access.change import Change
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.notes.document import Document, parse_note
from mdmem.notes.names import displayable, inside
from mdmem.notes.note import to_note
from mdmem.results.changes import ChangeResult
from mdmem.results.note import ReadResult


def version_of(view: VaultView, ref: str, at: str) -> Document:
    return history.read_version(view, history.locate(view, ref), at)


def show_version(
    view: VaultView, ref: str, at: str, section: str | None, lines: str | None
) -> ReadResult:
    return ReadResult(**vars(to_note(version_of(view, ref, at), section=section, lines=lines)))


def restore(view: VaultView, ref: str | None, at: str | None) -> ChangeResult:
    """Restore a removed note, a version `at`, or with no ref the files whose removal is held."""
    if ref is None:
        if at or view.agent:
            raise invalid("no note was named", "pick one from `mdmem trash`")
        return holds.revert(view, (), removals_only=True)
    history.require_history(view)
    with view.transaction() as transaction:
        if at:
            path = history.locate(view, ref)
            note = parse_note(path, history.read_version(view, path, at).raw)
        elif removed := history.in_trash(view, ref):
            note = removed
        else:
            hint = "name one of its versions with --at, or see `mdmem trash`"
            raise invalid(f"{view.find(ref)} has not been removed", hint)
        path = inside(view.location.root, note.path)
        current = view.load_if_there(path, view.settings.limits_sync)
        title = f"Restore {path} as at {at}" if at else None
        (made,) = transaction.commit("restore", [Change(current, note)], title)
    paths = () if made.deferred else (displayable(path),)
    return ChangeResult(paths, tuple(transaction.warnings))
