"""The `pin` and `unpin` commands."""

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import ref_argument
from mdmem.cli.output import report, saved_line


@command("pin")
@ref_argument
def pin(app: App, as_json: bool, ref: str) -> None:
    """Keep a note in every briefing, and safe from sweeps and from an agent's removal.

    \b
    Example:
      mdmem pin "Staging port"
    """
    note = app.vault().pin(ref)
    report(note, as_json, lambda _: [saved_line("Pinned", note)])


@command("unpin")
@ref_argument
def unpin(app: App, as_json: bool, ref: str) -> None:
    """Make a pinned note an ordinary one again.

    \b
    Example:
      mdmem unpin "Staging port"
    """
    note = app.vault().pin(ref, pinned=False)
    report(note, as_json, lambda _: [saved_line("Unpinned", note)])


COMMANDS = [pin, unpin]
