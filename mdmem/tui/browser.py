"""A list of notes, of removed notes or of settings, with a search box and a preview."""

import asyncio
import re
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, ParamSpec, TypeVar

from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Input, Markdown, OptionList, Static

from mdmem.clients.editors import open_in_editor
from mdmem.config.sources import VAULTS
from mdmem.daemon.client import Client
from mdmem.errors import MdmemError, storage_errors
from mdmem.files.state import read_if_there
from mdmem.notes.prose import code
from mdmem.projects.caller import Caller
from mdmem.results.changes import ChangeResult, SaveResult
from mdmem.results.listing import Entry, origin_of
from mdmem.results.search import Hit
from mdmem.search.filters import Filters
from mdmem.text import safe

P = ParamSpec("P")
R = TypeVar("R")

NOTES = "notes"
TRASH = "trash"
SETTINGS = "settings"
LISTED = 60
SHOWN_BACKLINKS = 8
PREVIEW_CHARACTERS = 8000
TYPING_SECONDS = 0.08
_PROMPTS = {
    NOTES: "Search, or narrow it: tag:x type:x path:x since:7d until:2025 source:team -word",
    TRASH: "Filter the trash",
    SETTINGS: "Filter, or type KEY = VALUE and Enter",
}
# It counts once a space has ended it, so that half a name is no error.
_FILTER = re.compile(r"(?<!\S)(source|since|until):(\S+)\s")
_BACKLINKS = "links-to:"
_ONLY_IN = {"edit": NOTES, "pin": NOTES, "backlinks": NOTES, "remove": NOTES, "restore": TRASH}


class Row(NamedTuple):
    key: str
    title: str
    about: str
    line: int | None = None
    rev: str | None = None

    @property
    def ref(self) -> str:
        """Return a ref by which a note that has gone cannot be taken for another of its name."""
        return f"./{self.key}"


def _shown(value: object) -> object:
    """Show a setting with several values as a list, which is how its file has it."""
    return list(value) if isinstance(value, tuple) else value


class Browser(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #rows { width: 2fr; height: 100%;
            border: none; text-wrap: nowrap; text-overflow: ellipsis; }
    VerticalScroll { width: 3fr; }
    #state { color: $text-muted; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("escape", f"view('{NOTES}')", "Notes"),
        Binding("ctrl+o", "edit", "Edit"),
        Binding("ctrl+l", "backlinks", "Backlinks"),
        Binding("ctrl+p", "pin", "Pin"),
        Binding("ctrl+x", "remove", "Remove", priority=True),
        Binding("ctrl+r", "restore", "Restore"),
        Binding("ctrl+t", f"view('{TRASH}')", "Trash"),
        Binding("ctrl+s", "sync", "Sync"),
        Binding("ctrl+g", f"view('{SETTINGS}')", "Settings"),
        Binding("ctrl+q", "quit", "Quit"),
    ]

    def __init__(self, client: Client, caller: Caller) -> None:
        super().__init__()
        self.vault = client.vault(caller)
        self.view = NOTES
        self.rows: list[Row] = []

    def compose(self) -> ComposeResult:
        yield Input(placeholder=_PROMPTS[NOTES], select_on_focus=False)
        with Horizontal():
            yield OptionList(id="rows")
            with VerticalScroll():
                yield Markdown(open_links=False)
        yield Static(id="state", markup=False)
        yield Footer()

    def on_mount(self) -> None:
        self.fill()
        self.show_status()
        self.set_interval(10, self.show_status)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return _ONLY_IN.get(action, self.view) == self.view

    async def ask(self, operation: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R | None:
        """Run an operation in a thread. If it fails, show the error and return None."""
        try:
            with storage_errors():
                return await asyncio.to_thread(operation, *args, **kwargs)
        except MdmemError as error:
            self.notify(safe(error), severity="error", markup=False)
            return None

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.notify(safe(warning), severity="warning", markup=False)

    @property
    def row(self) -> Row | None:
        at = self.query_one(OptionList).highlighted
        return self.rows[at] if at is not None and at < len(self.rows) else None

    async def _rows(self, text: str) -> list[Row]:
        if self.view == NOTES:
            return await self._note_rows(text)
        if self.view == TRASH:
            removed = await self.ask(self.vault.trash)
            rows = [Row(each.path, each.title, each.path, rev=each.rev) for each in removed or ()]
        else:
            settings = await self.ask(self.vault.settings)
            rows = [
                Row(each.key, f"{each.key} = {_shown(each.value)}", f"{each.about} ({each.source})")
                for each in settings or ()
            ]
        wanted = text.partition("=")[0].strip().lower()
        return [row for row in rows if wanted in f"{row.key} {row.title}".lower()]

    async def _note_rows(self, text: str) -> list[Row]:
        notes: Sequence[Hit | Entry] | None
        if text.startswith(_BACKLINKS):
            return await self._backlinks(f"./{text.removeprefix(_BACKLINKS)}")
        typed = _FILTER.findall(text)
        picked = [value for key, value in typed if key == "source"]
        filters: Filters = {"since": dict(typed).get("since"), "until": dict(typed).get("until")}
        if text := _FILTER.sub("", text).strip():
            filters["source"] = picked
            notes = await self.ask(self.vault.search, text, limit=LISTED, **filters)
        else:
            filters["source"] = picked or VAULTS
            notes = await self.ask(self.vault.notes, order="updated", limit=LISTED, **filters)
        return [
            Row(
                *(note.path, note.title, f"{note.type}  {note.path}  {origin_of(note)}".strip()),
                note.line if isinstance(note, Hit) else None,
            )
            for note in notes or ()
        ]

    async def _backlinks(self, ref: str) -> list[Row]:
        try:
            found = await asyncio.to_thread(self.vault.links, ref, related=False)
        except MdmemError:  # An attachment has none, and a path may be half typed.
            return []
        ends = ((end.path or "", end.title or "", end.line) for end in found.backlinks)
        return [Row(path, title, f"{path}:{line}", line) for path, title, line in ends]

    def action_backlinks(self) -> None:
        if row := self.row:
            self.query_one(Input).value = _BACKLINKS + row.key

    @on(Input.Changed)
    def typed(self) -> None:
        self.rows = []  # No key may act on what the last query found.
        self.fill()

    @work(exclusive=True, group="rows")
    async def fill(self, keep: str | None = None) -> None:
        await asyncio.sleep(TYPING_SECONDS)
        self.rows = await self._rows(self.query_one(Input).value)
        listing = self.query_one(OptionList)
        listing.set_options(
            Content.assemble(safe(r.title), "\n", (safe(r.about), "dim")) for r in self.rows
        )
        listing.highlighted = next((at for at, row in enumerate(self.rows) if row.key == keep), 0)
        self.preview()

    @on(OptionList.OptionHighlighted)
    def moved(self) -> None:
        self.preview()

    @work(exclusive=True, group="preview")
    async def preview(self) -> None:
        text = await self._preview_text(self.row)
        await self.query_one(Markdown).update(safe(text))

    async def _preview_text(self, row: Row | None) -> str:
        if row is None:
            return "Nothing matches."
        if self.view == NOTES:
            note = await self.ask(self.vault.read, row.ref, counted=False)
            if note:
                pinned = ", pinned" if note.meta.get("pinned") else ""
                linking = dict.fromkeys(each.title for each in await self._backlinks(row.ref))
                titles = ", ".join(map(code, list(linking)[:SHOWN_BACKLINKS]))
                more = " and more" if len(linking) > SHOWN_BACKLINKS else ""
                links = f"Linked from {titles}{more}\n\n" if linking else ""
                return f"{code(note.path)}{pinned}\n\n{links}{note.body[:PREVIEW_CHARACTERS]}"
        return f"{code(row.title)}\n\n{code(row.about)}"

    @work(exclusive=True, group="status")
    async def show_status(self) -> None:
        status = await self.ask(self.vault.status)
        if status is None:
            return
        self.warn(status.warnings)
        line = f"Notes: {status.notes:,}. {status.sync.summary}"
        if status.conflicts:
            line += f" Conflicts: {status.conflicts}."
        self.query_one("#state", Static).update(safe(line))

    def action_move(self, step: int) -> None:
        listing = self.query_one(OptionList)
        if step > 0:
            listing.action_cursor_down()
        else:
            listing.action_cursor_up()

    def action_view(self, view: str) -> None:
        self.view = view
        self.rows = []
        box = self.query_one(Input)
        box.value = ""
        box.placeholder = _PROMPTS[view]
        box.focus()
        self.refresh_bindings()
        self.fill()

    async def _change(
        self, message: str, operation: Callable[P, object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Run an operation that writes, show `message` if it works, and refresh the screen."""
        keep = self.row.key if self.row else None
        result = await self.ask(operation, *args, **kwargs)
        if isinstance(result, SaveResult | ChangeResult):
            self.warn(result.warnings)
        if result is not None:
            self.notify(safe(message), markup=False)
        self.fill(keep)
        self.show_status()

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    async def chosen(self) -> None:
        if self.view == NOTES:
            await self.action_edit()
        elif self.view == TRASH:
            await self.action_restore()
        else:
            await self._choose_setting()

    async def _choose_setting(self) -> None:
        """Apply a typed `KEY = VALUE`, or else start one for the highlighted setting."""
        box = self.query_one(Input)
        assignment = re.fullmatch(r"\s*([\w.]+)\s*=(.*)", box.value)
        if assignment:
            key, value = assignment.groups()
            await self._change(f"Set {key}", self.vault.retune, {key: value.strip() or None})
        elif self.row:
            box.value = f"{self.row.key} = "
            box.focus().action_end()

    async def action_edit(self) -> None:
        """Open the note in the editor. An empty edit commits it as it stands, before and after."""
        row = self.row
        if row is None:
            return
        committed = await self.ask(self.vault.edit, row.ref)
        if committed is None:
            return
        self.warn(committed.warnings)
        file = self.vault.file_of(row.key)
        before = read_if_there(file)
        with self.suspend():
            try:
                open_in_editor(file, row.line)
            except MdmemError as error:  # If it left, the screen would not come back.
                self.notify(safe(error), severity="error", markup=False)
        verb = "No change to" if read_if_there(file) == before else "Saved"
        await self._change(f"{verb} {row.key}", self.vault.edit, row.ref)

    async def action_pin(self) -> None:
        row = self.row
        if row is None:
            return
        note = await self.ask(self.vault.read, row.ref, counted=False)
        if note is None:
            return
        pinned = not note.meta.get("pinned")
        verb = "Pinned" if pinned else "Unpinned"
        await self._change(f"{verb} {row.key}", self.vault.pin, row.ref, pinned=pinned)

    async def action_remove(self) -> None:
        if row := self.row:
            await self._change(f"Moved {row.key} to the trash", self.vault.remove, [row.ref])

    async def action_restore(self) -> None:
        if row := self.row:
            await self._change(f"Restored {row.key}", self.vault.restore, row.ref, at=row.rev)

    @work(group="sync")
    async def action_sync(self) -> None:
        await self._change("Synced", self.vault.sync)
