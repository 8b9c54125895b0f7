"""Reading an old version of a note, and bringing one back."""

from dataclasses import replace

from mdmem.access import history, holds
from mdmem.access.change import Change
from mdmem.access.combined_view import with_sources
from mdmem.access.view import VaultView
from mdmem.config.sources import REPO_DOCS
from mdmem.errors import invalid
from mdmem.notes.document import Document, parse_note
from mdmem.notes.metadata import author_of
from mdmem.notes.names import displayable, inside
from mdmem.notes.note import to_note
from mdmem.ops.placement import free_path
from mdmem.results.changes import ChangeResult
from mdmem.results.note import ReadResult


def version_of(view: VaultView, ref: str, at: str) -> Document:
    """Return an old version of the user's own note, or of a team's that a prefix names."""
    part, ref = with_sources(view).part_of(ref)
    if part.source == REPO_DOCS:
        raise invalid("a repository's docs have their history in that repository", "use `git log`")
    note = history.read_version(part, history.locate(part, ref), at)
    return replace(note, path=part.source.prefix + note.path, prefix=part.source.prefix)


def show_version(
    view: VaultView, ref: str, at: str, section: str | None, lines: str | None
) -> ReadResult:
    version = version_of(view, ref, at)
    note = to_note(version, section=section, lines=lines)
    if team := version.prefix.removesuffix(":"):
        unapproved = version.has_type("directive") and not with_sources(view).is_rule(version)
        note = replace(note, source=team, author=author_of(version), unapproved=unapproved)
    return ReadResult(**vars(note))


def _is_another(view: VaultView, version: Document, current: Document) -> bool:
    if version.id and current.id:
        return version.id != current.id
    return history.departure(view, current.path, lambda old: old.raw == version.raw) is not None


def restore(view: VaultView, ref: str | None, at: str | None) -> ChangeResult:
    """Restore a removed note, a version `at`, or with no ref the files whose removal is held."""
    if ref is None:
        if at or view.agent:
            raise invalid("no note was named", "pick one from `mdmem trash`")
        return holds.revert(view, (), removals_only=True)
    history.require_history(view)
    with view.transaction() as transaction:
        is_commit = at and len(at) > 4 and at.isalnum()
        removed = history.in_trash(view, ref, at) if is_commit or not at else None
        if removed:
            note = removed
        elif at:
            path = history.locate(view, ref)
            note = parse_note(path, history.read_version(view, path, at).raw)
        else:
            hint = "name one of its versions with --at, or see `mdmem trash`"
            raise invalid(f"{view.find(ref)} has not been removed", hint)
        path = inside(view.location.root, note.path)
        current = view.load_if_there(path, view.settings.limits_sync)
        warnings = []
        if current and (removed or _is_another(view, note, current)):
            warnings.append(f"{path} is now another note, which stays as it is")
            path, current = free_path(view, path), None
            note = parse_note(path, note.raw)
        title = f"Restore {path} as at {at}" if at and not removed else None
        (made,) = transaction.commit("restore", [Change(current, note)], title)
    paths = () if made.deferred else (displayable(path),)
    return ChangeResult(paths, (*warnings, *transaction.warnings))
