"""A line in today's log: a person's daily note, or an agent's note for its day and machine."""

from datetime import datetime
from textwrap import indent

from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.ops.add import Draft, commit_draft
from mdmem.ops.daily import start_today
from mdmem.ops.edit import Edit, commit_edit, save_result
from mdmem.ops.placement import placement
from mdmem.results.changes import SaveResult


def log(view: VaultView, text: str) -> SaveResult:
    if not text.strip():
        raise invalid("there is nothing to log", "give some text")
    now = datetime.now().astimezone()
    entry = f"- {now:%H:%M} {indent(text.strip(), '  ').lstrip()}"
    name = f"logs/{now:%Y-%m-%d}-{view.location.device_suffix}-agent.md"
    with view.transaction() as transaction:
        warnings: list[str] = []
        if view.agent:
            path = placement(view, None).folder + name
        else:
            started, warnings = start_today(view, transaction)
            path = started.path
        if view.load_if_there(path):
            made, more = commit_edit(
                view, transaction, f"./{path}", Edit(append=entry), None, "log"
            )
        else:
            draft = Draft(f"Log for {now:%Y-%m-%d}", entry, "log", name=name)
            made, more = commit_draft(view, transaction, draft, "log")
    return save_result(view, made, warnings + more + transaction.warnings)
