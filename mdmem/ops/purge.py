"""Choosing what to purge from history."""

from collections.abc import Callable

from mdmem.access.history import locate
from mdmem.access.purge import has_history, purge_history
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.ops.remove import derived_notes
from mdmem.results.sync import PurgeResult


def purge(
    view: VaultView, ref: str | None, text: str | None, confirm: Callable[[PurgeResult], bool]
) -> PurgeResult:
    """Purge a piece of text, or a file. With a session's note goes what was derived from it."""
    if (ref is None) == (text is None):
        raise invalid("name either a note or a piece of text")
    paths = []
    if ref is not None:
        path = ref if has_history(view, ref) else locate(view, ref)
        derived = view.read(lambda notes: derived_notes(notes, [path]))
        paths = [path, *(other for other, _ in derived)]
    return purge_history(view, paths, text, confirm)
