"""The work log: a note for each day, project and machine, so that it has one writer."""

from datetime import datetime
from textwrap import indent

from mdmem.base.errors import invalid
from mdmem.memory.adding import Draft, write_draft
from mdmem.memory.context import Context
from mdmem.memory.editing import Edit, Saved, saved, write_edit
from mdmem.memory.placing import placement


def log(context: Context, text: str) -> Saved:
    if not text.strip():
        raise invalid("there is nothing to log", "give some text")
    now = datetime.now().astimezone()
    entry = f"- {now:%H:%M} {indent(text.strip(), '  ').lstrip()}"
    # An agent's log decays and a person's does not, so they are kept apart.
    writer = "-".join(filter(None, (context.place.home.device_suffix, context.agent and "agent")))
    name = f"logs/{now:%Y-%m-%d}-{writer}.md"
    with context.operation() as operation:
        path = placement(context, None).folder + name
        if (context.place.root / path).exists():
            note, told, _ = write_edit(context, operation, path, Edit(append=entry), None, "log")
        else:
            draft = Draft(f"Log for {now:%Y-%m-%d}", entry, "log", name=name)
            note, told, _ = write_draft(context, operation, draft, "log")
    return saved(context, note, told + operation.warnings)
