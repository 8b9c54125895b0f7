"""A note as an editor needs it: its whole text, and a save that merges with what came meanwhile."""

from mdmem.access.change import Change
from mdmem.access.combined_view import with_sources
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.merge.files import merge_file
from mdmem.merge.kinds import BOTH_LINES_KEPT, SAME_KEY, SAME_LINE
from mdmem.notes.document import encoded
from mdmem.notes.header import BOM
from mdmem.ops.edit import save_result
from mdmem.ops.history import version_of
from mdmem.results.changes import SaveResult
from mdmem.results.note import NoteText

_KEPT = {
    SAME_LINE: BOTH_LINES_KEPT,
    SAME_KEY: "you both set one key, and the other value is under merge_conflicts",
}


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def text_of(view: VaultView, ref: str, at: str | None) -> NoteText:
    note = version_of(view, ref, at) if at else with_sources(view).resolve(ref)
    return NoteText(note.path, _plain(note.text))


def rewrite(view: VaultView, ref: str, text: str, base: str) -> SaveResult:
    """Save through the merger, which also keeps the file's own line endings."""
    with view.transaction() as transaction:
        note = view.resolve(ref)
        old, new = (encoded(_plain(each)) for each in (base, text))
        if not (merged := merge_file(note.path, old, note.raw, new)):
            message = (
                f"{note.path} is not UTF-8, or changed meanwhile in a way that cannot be merged"
            )
            raise MdmemError("changed", message, "copy your text, and open it again")
        after = view.parse(note.path, merged.data)
        (made,) = transaction.commit("edit", [Change(note, after)])
    warnings = [after.problem] if after.problem else []
    if _plain(note.text) != _plain(base):
        kept = _KEPT.get(merged.clash or "", "merged")
        warnings.append(f"it was changed elsewhere meanwhile: {kept}")
    return save_result(view, made, warnings + transaction.warnings)
