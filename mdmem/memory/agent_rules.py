"""What an agent may write. The rules look at the result, so no way of editing gets around them."""

from mdmem.base.errors import MdmemError
from mdmem.memory.context import Context
from mdmem.notes.document import Document
from mdmem.notes.splice import same, set_key


def is_directive(note: Document) -> bool:
    return any(name.lower() == "directive" for name in note.types)


def vetted(
    context: Context, before: Document | None, after: Document
) -> tuple[Document, list[str]]:
    """The note as it may be written, and what the writer should be told."""
    if not context.agent:
        return after, []
    if context.hides_path(after.path):
        raise MdmemError(
            "forbidden", f"agents may not write to {after.path}", "choose another path"
        )
    if not same(before and before.get("repos"), after.get("repos")):
        raise MdmemError("forbidden", "agents may not change repos", "ask the user to")
    if before and before.flag("proposed") and not after.flag("proposed"):
        raise MdmemError("forbidden", "agents may not clear proposed", "ask the user to")
    directive = is_directive(after) or (before and is_directive(before))
    if not directive or (before and before.raw == after.raw and before.path == after.path):
        return after, []
    marked = context.parse(after.path, set_key(after, "proposed", True).encode())
    return marked, [
        "this directive is marked `proposed: true`, and is data until the user clears that"
    ]
