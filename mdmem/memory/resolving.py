"""Looking at conflicts, and settling them."""

from dataclasses import dataclass, replace

from mdmem.base.errors import MdmemError, invalid
from mdmem.memory.context import Context
from mdmem.memory.editing import Changed
from mdmem.memory.refs import resolve
from mdmem.notes.names import displayable, is_note
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.conflicts import Conflict, Side, open_conflicts, resolution, sides_of

CHOICES = {"1": 0, "2": 1, "merge": None}


@dataclass(frozen=True)
class ConflictSides:
    path: str
    kind: str
    sides: tuple[Side, ...]


def _visible(context: Context, conflict: Conflict) -> bool:
    try:
        paths = filter(None, (conflict.path, conflict.copy))
        return all(is_note(path) and not context.hides(context.load(path)) for path in paths)
    except (MdmemError, OSError):
        return False


def list_conflicts(context: Context) -> list[Conflict]:
    """One entry for each note and kind, though several merges may have met the same clash."""
    found = open_conflicts(Checkout(context.place, context.settings))
    newest = {(c.path, c.kind, c.copy): c for c in reversed(found)}
    shown = [c for c in found if newest[c.path, c.kind, c.copy] is c]
    if context.agent:
        shown = [conflict for conflict in shown if _visible(context, conflict)]
    return [replace(conflict, path=displayable(conflict.path)) for conflict in shown]


def _about(context: Context, checkout: Checkout, ref: str | None) -> list[Conflict]:
    if context.agent:
        raise MdmemError("forbidden", "conflicts are the user's to settle", "edit the note instead")
    conflicts = open_conflicts(checkout)
    if ref is None:
        return conflicts
    path = ref if any(ref in (c.path, c.copy) for c in conflicts) else resolve(context, ref)
    if found := [conflict for conflict in conflicts if path in (conflict.path, conflict.copy)]:
        return found
    raise MdmemError("not_found", f"{path} has no conflict", "`mdmem conflicts` lists them")


def show_sides(context: Context, ref: str) -> ConflictSides:
    checkout = Checkout(context.place, context.settings)
    conflict = _about(context, checkout, ref)[0]
    return ConflictSides(conflict.path, conflict.kind, tuple(sides_of(checkout.repo, conflict)))


def settle(context: Context, ref: str | None, choice: str) -> Changed:
    """Take side `1` or `2`, `merge` overwritten text back, or `dismiss` (all, with no ref)."""
    if choice != "dismiss" and (choice not in CHOICES or ref is None):
        raise invalid(f"{choice!r} does not settle that", "name a note, and 1, 2, merge or dismiss")
    with context.operation() as operation:
        if operation.pause:
            raise operation.pause
        conflicts = _about(context, operation.checkout, ref)
        writes, op, verb = [], "dismiss", "Dismiss the conflict in"
        if choice != "dismiss":
            conflicts = [
                c for c in conflicts if (c.kind, c.copy) == (conflicts[0].kind, conflicts[0].copy)
            ]
            writes = resolution(operation.checkout, conflicts[0], CHOICES[choice])
            op, verb = "resolve", "Resolve the conflict in"
        paths = sorted({conflict.path for conflict in conflicts})
        if conflicts:
            marks = [(messages.RESOLVED, messages.Mark(c.rev, c.path)) for c in conflicts]
            operation.write(op, messages.subject(verb, paths), writes, *marks)
    return Changed(tuple(map(displayable, paths)), tuple(operation.warnings))
