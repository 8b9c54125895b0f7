"""Today's daily note."""

from datetime import datetime

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.transaction import Transaction
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.notes.daily import DailyNotes, filled, logseq_template
from mdmem.notes.document import encoded
from mdmem.notes.names import as_on_disk
from mdmem.ops.edit import save_result
from mdmem.ops.placement import target_path
from mdmem.results.changes import SaveResult


def today(view: VaultView) -> SaveResult:
    with view.transaction() as transaction:
        made, warnings = start_today(view, transaction)
    return save_result(view, made, warnings + transaction.warnings)


def start_today(view: VaultView, transaction: Transaction) -> tuple[Change, list[str]]:
    """Write the note if it is not there. Return the change, which may be none, and any warnings."""
    daily, now = view.daily_notes(), datetime.now()
    path = as_on_disk(view.root, target_path(view, daily.path_on(now), ""))
    if note := view.load_if_there(path):
        return Change(note, note), []
    text = _from_template(view, daily, now) if daily.template else ""
    warnings = []
    if text is None:
        warnings.append(f"its template {daily.template} was not found")
    elif "<%" in text:
        warnings.append("its template has code between <% and %>, which mdmem does not run")
    change = Change(None, view.parse(path, encoded(text or "")))
    return transaction.commit("add", [change], f"Add {path}")[0], warnings


def _from_template(view: VaultView, daily: DailyNotes, now: datetime) -> str | None:
    def with_templates(notes: Snapshot) -> list[str]:
        return sorted(notes.paths()[key] for key in notes.having("has", "template"))

    if daily.is_logseq:
        pages = filter(None, map(view.load_if_there, view.read(with_templates)))
        found = (logseq_template(page.text, daily.template, now) for page in pages)
        return next((text for text in found if text is not None), None)
    try:
        return filled(view.resolve(f"[[{daily.template.strip('/')}]]").text, daily, now)
    except MdmemError:
        return None
