"""A note as an editor needs it: its whole text, and a save that merges with what came meanwhile."""

from dataclasses import dataclass

from mdmem.base.errors import MdmemError
from mdmem.memory.context import Context
from mdmem.memory.editing import Saved, saved
from mdmem.memory.refs import resolve
from mdmem.memory.versions import read_version
from mdmem.notes.document import encoded
from mdmem.notes.header import BOM
from mdmem.sync.file_merge import merge_file
from mdmem.sync.messages import SAME_KEY, SAME_LINE
from mdmem.sync.operation import Write

_KEPT = {
    SAME_LINE: "where you both changed a line, both versions are kept",
    SAME_KEY: "you both set one key, and the other value is under merge_conflicts",
}


@dataclass(frozen=True)
class Text:
    path: str
    text: str


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def text_of(context: Context, ref: str, at: str | None) -> Text:
    note = read_version(context, ref, at) if at else context.load(resolve(context, ref))
    return Text(note.path, _plain(note.text))


def rewrite(context: Context, ref: str, text: str, base: str) -> Saved:
    """The merger also keeps the file's own line endings."""
    with context.operation() as operation:
        note = context.load(resolve(context, ref))
        old, new = (encoded(_plain(each)) for each in (base, text))
        if not (merged := merge_file(note.path, old, note.raw, new)):
            message = (
                f"{note.path} is not UTF-8, or changed meanwhile in a way that cannot be merged"
            )
            raise MdmemError("changed", message, "copy your text, and open it again")
        after = context.parse(note.path, merged.data)
        operation.write("edit", f"Edit {note.path}", [Write(note.path, note.raw, after.raw)])
    told = [after.problem] if after.problem else []
    if _plain(note.text) != _plain(base):
        kept = _KEPT.get(merged.clash or "", "merged")
        told.append(f"it was changed elsewhere meanwhile: {kept}")
    return saved(context, after, told + operation.warnings, changed=after.raw != note.raw)
