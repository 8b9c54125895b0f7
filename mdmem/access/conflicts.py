"""Looking at conflicts, and settling them."""

from dataclasses import replace
from itertools import chain

from mdmem.access.backend import backend_of
from mdmem.access.combined_view import team_views
from mdmem.access.labels import labelled
from mdmem.access.owner import owners_writer
from mdmem.access.transaction import worded
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.notes.names import displayable, is_note
from mdmem.results.changes import ChangeResult
from mdmem.results.history import Conflict, ConflictSides
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.conflicts import open_conflicts, resolution, side_file, sides_of

CHOICES = {"1": 0, "2": 1, "merge": None}


def list_conflicts(view: VaultView) -> list[Conflict]:
    """Return one entry for each note and kind, though several merges may have met one clash."""
    newest: dict[tuple[str, str, str | None], Conflict] = {}
    for conflict in open_conflicts(backend_of(view).checkout()):
        newest.setdefault((conflict.path, conflict.kind, conflict.copy), conflict)
    return [
        replace(conflict, path=displayable(conflict.path))
        for conflict in newest.values()
        if not view.agent or _is_visible(view, conflict)
    ]


def all_conflicts(view: VaultView) -> list[Conflict]:
    of_teams = (labelled(team.source, list_conflicts(team)) for team in team_views(view))
    return [*list_conflicts(view), *chain.from_iterable(of_teams)]


def _is_visible(view: VaultView, conflict: Conflict) -> bool:
    paths = filter(None, (conflict.path, conflict.copy))
    return all(is_note(path) and view.load_if_there(path) for path in paths)


def _conflicts_in(view: VaultView, checkout: Checkout, ref: str | None) -> list[Conflict]:
    conflicts = open_conflicts(checkout)
    if ref is None:
        return conflicts
    path = ref if any(ref in (c.path, c.copy) for c in conflicts) else view.find(ref)
    if found := [conflict for conflict in conflicts if path in (conflict.path, conflict.copy)]:
        return found
    raise MdmemError("not_found", f"{path} has no conflict", "`mdmem conflicts` lists them")


def show_sides(view: VaultView, ref: str) -> ConflictSides:
    view.policy.require_owner("look at the sides of a conflict")
    checkout = backend_of(view).checkout()
    conflict = _conflicts_in(view, checkout, ref)[0]
    return ConflictSides(
        conflict.path, conflict.kind, tuple(sides_of(checkout.repo, conflict)), conflict.rev
    )


def file_of_side(view: VaultView, ref: str, side: int) -> bytes:
    view.policy.require_owner("look at the sides of a conflict")
    if side not in (1, 2):
        raise invalid(f"there is no side {side}", "use 1 or 2")
    checkout = backend_of(view).checkout()
    return side_file(checkout.repo, _conflicts_in(view, checkout, ref)[0], side - 1)


def settle(view: VaultView, ref: str | None, choice: str, if_rev: str | None) -> ChangeResult:
    """Take side `1` or `2`, `merge` overwritten text back, or `dismiss` (all, with no ref)."""
    if choice != "dismiss" and (choice not in CHOICES or ref is None):
        raise invalid(f"{choice!r} does not settle that", "name a note, and 1, 2, merge or dismiss")
    with owners_writer(view, "settle conflicts") as writer:
        if writer.pause:
            raise writer.pause
        conflicts = _conflicts_in(view, writer.checkout, ref)
        if if_rev and conflicts and conflicts[0].rev != if_rev:
            message = f"{conflicts[0].path} has another conflict by now"
            raise MdmemError("changed", message, "look at it again")
        if choice == "dismiss":
            op, writes = "dismiss", []
        else:
            first = conflicts[0]
            conflicts = [c for c in conflicts if (c.kind, c.copy) == (first.kind, first.copy)]
            op, writes = "resolve", resolution(writer.checkout, first, CHOICES[choice])
        paths = sorted({conflict.path for conflict in conflicts})
        if conflicts:
            marks = [(messages.RESOLVED, messages.Mark(c.rev, c.path)) for c in conflicts]
            title = messages.subject(f"{op.capitalize()} the conflict in", paths)
            writer.write(op, title, writes, *marks)
    return ChangeResult(tuple(map(displayable, paths)), tuple(worded(writer.warnings, view.policy)))
