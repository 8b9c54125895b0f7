"""The work log: a note for each day, project and machine, so that it has one writer."""

from datetime import datetime
from textwrap import indent

from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.ops.add import Draft, commit_draft
from mdmem.ops.edit import Edit, commit_edit, save_result
from mdmem.ops.placement import placement
from mdmem.results.changes import SaveResult


def log(view: VaultView, text: str) -> SaveResult:
    if not text.strip():
        raise invalid("there is nothing to log", "give some text")
    now = datetime.now().astimezone()
    entry = f"- {now:%H:%M} {indent(text.strip(), '  ').lstrip()}"
    writer = view.location.device_suffix
    if view.agent:
        writer += "-agent"  # An agent's log decays and a person's does not, so they are kept apart.
    name = f"logs/{now:%Y-%m-%d}-{writer}.md"
    with view.transaction() as transaction:
        path = placement(view, None).folder + name
        if view.load_if_there(path):
            made, warnings = commit_edit(view, transaction, path, Edit(append=entry), None, "log")
        else:
            draft = Draft(f"Log for {now:%Y-%m-%d}", entry, "log", name=name)
            made, warnings = commit_draft(view, transaction, draft, "log")
    return save_result(view, made, warnings + transaction.warnings)
