"""A note as an editor needs it: its whole text, and a save that merges with what came meanwhile."""

from mdmem.access import history
from mdmem.access.change import Change
from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.merge.diff import differences
from mdmem.merge.files import merge_file
from mdmem.merge.kinds import BOTH_LINES_KEPT, SAME_KEY, SAME_LINE
from mdmem.notes.document import Document, encoded, parse_note
from mdmem.notes.header import BOM, split_lines
from mdmem.ops.edit import save_result
from mdmem.ops.history import version_of
from mdmem.ops.placement import free_path, target_path
from mdmem.ops.retitling import keeping_links
from mdmem.results.changes import SaveResult
from mdmem.results.note import NoteText

_KEPT = {
    SAME_LINE: BOTH_LINES_KEPT,
    SAME_KEY: "you both set one key, and the other value is under merge_conflicts",
}


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _ended_as(note: Document, plain: str) -> str:
    """Give the lines of an edited text the endings that they, or those they replace, had."""
    old, new = split_lines(note.text.removeprefix(BOM)), split_lines(plain)
    ends = ["\r\n" if line.endswith("\r\n") else "\n" for line in old]
    ends[-1:] = ends[-1:] if note.text.endswith("\n") else [note.newline]
    wanted: list[str] = []
    done = 0
    for gone, came in differences([_plain(line) for line in old], new):
        count = came.stop - came.start
        wanted += ends[done : gone.start] + (ends[gone] + [note.newline] * count)[:count]
        done = gone.stop
    wanted += ends[done : len(old)]
    lines = (line.replace("\n", end) for line, end in zip(new, wanted, strict=True))
    return BOM * note.text.startswith(BOM) + "".join(lines)


def text_of(view: VaultView, ref: str, at: str | None) -> NoteText:
    note = version_of(view, ref, at) if at else with_sources(view).resolve(ref)
    return NoteText(note.path, _plain(note.text))


def _where_it_is_now(view: VaultView, ref: str, base: str) -> Document:
    """Follow a note that was moved while it was edited, also if another has taken its path."""
    opened = parse_note(ref.removeprefix("./"), encoded(base))

    def moved(notes: Snapshot) -> str | None:
        renamed = {notes.id_of(notes.renamed(opened.path))}
        keys = notes.having("id", opened.id) if opened.id else renamed
        return notes.paths().get(keys.pop() or 0) if len(keys) == 1 else None

    try:
        note = view.resolve(ref)
    except MdmemError as error:
        if error.code != "not_found" or not (now := view.read(moved)):
            raise
        return view.load(now)
    if _plain(note.text) == _plain(base) or (opened.id and opened.id == note.id):
        return note
    if opened.id and (now := view.read(moved)):
        return view.load(now)
    went = history.departure(view, note.path, lambda old: _plain(old.text) == _plain(base))
    if went is None and not (opened.id and note.id):
        return note
    if went and (there := view.load_if_there(went)):
        return there
    raise MdmemError("not_found", f"{note.path} is now another note", "save this as a new one")


def _as_new(view: VaultView, ref: str, text: str) -> SaveResult:
    with view.transaction() as transaction:
        path = free_path(view, target_path(view, ref.removeprefix("./"), ""))
        change = Change(None, view.parse(path, encoded(_plain(text))))
        (made,) = transaction.commit("add", [change])
    return save_result(view, made, transaction.warnings)


def rewrite(view: VaultView, ref: str, text: str, base: str | None) -> SaveResult:
    """Merge an edit with the note as it is now. Each line keeps its own ending."""
    if base is None:
        return _as_new(view, ref, text)
    with view.transaction() as transaction:
        note = _where_it_is_now(view, ref, base)
        old, new = (encoded(_plain(each)) for each in (base, text))
        merged = note.is_text and merge_file(note.path, old, encoded(_plain(note.text)), new)
        if not merged:
            message = (
                f"{note.path} is not UTF-8, or changed meanwhile in a way that cannot be merged"
            )
            raise MdmemError("changed", message, "copy your text, and open it again")
        after = view.parse(note.path, encoded(_ended_as(note, merged.data.decode())))
        after, kept = keeping_links(view, note, after)
        (made,) = transaction.commit("edit", [Change(note, after)])
    warnings = [after.problem, *kept] if after.problem else kept
    if _plain(note.text) != _plain(base):
        outcome = _KEPT.get(merged.clash or "", "merged")
        warnings.append(f"it was changed elsewhere meanwhile: {outcome}")
    return save_result(view, made, warnings + transaction.warnings)
