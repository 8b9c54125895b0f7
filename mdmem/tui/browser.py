"""A list of notes, of removed notes or of settings, with a search box and a preview."""

import asyncio
import re
from typing import Any, ClassVar, NamedTuple

import click
from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Input, Markdown, OptionList, Static

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.printing import safe
from mdmem.daemon.client import Client
from mdmem.notes.prose import code
from mdmem.notes.write import read_if_there

NOTES, TRASH, SETTINGS = "notes", "trash", "settings"
LISTED, PREVIEW_CHARACTERS, TYPING_SECONDS = 60, 8000, 0.08
_PROMPTS = {
    NOTES: "Search",
    TRASH: "Filter the trash",
    SETTINGS: "Filter, or type KEY = VALUE and Enter",
}
_ONLY_IN = {"edit": NOTES, "pin": NOTES, "remove": NOTES, "restore": TRASH}


class Row(NamedTuple):
    key: str
    title: str
    about: str

    @property
    def ref(self) -> str:
        """A note that has gone cannot then be mistaken for another of its name."""
        return f"./{self.key}"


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
        self.client, self.caller, self.view = client, caller, NOTES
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

    async def ask(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Empty if it fails, which is then shown."""
        try:
            with storage_errors():
                result = await asyncio.to_thread(self.client.call, self.caller, method, **arguments)
        except MdmemError as error:
            self.notify(safe(error), severity="error", markup=False)
            return {}
        for warning in result.get("warnings", ()) if method != "search" else ():
            self.notify(safe(warning), severity="warning", markup=False)
        return result

    @property
    def row(self) -> Row | None:
        at = self.query_one(OptionList).highlighted
        return self.rows[at] if at is not None and at < len(self.rows) else None

    async def _rows(self, text: str) -> list[Row]:
        if self.view == NOTES:
            asked = (
                self.ask("search", query=text, limit=LISTED)
                if text
                else self.ask("notes", order="updated", limit=LISTED)
            )
            found = await asked
            return [
                Row(n["path"], n["title"], f"{n['type']}  {n['path']}")
                for n in found.get("hits", found.get("notes", []))
            ]
        listed = (await self.ask(self.view)).get(self.view, [])
        if self.view == TRASH:
            rows = [Row(each["path"], each["title"], each["path"]) for each in listed]
        else:
            rows = [
                Row(s["key"], f"{s['key']} = {s['value']}", f"{s['about']} ({s['source']})")
                for s in listed
            ]
        wanted = text.partition("=")[0].strip().lower()
        return [row for row in rows if wanted in f"{row.key} {row.title}".lower()]

    @on(Input.Changed)
    def typed(self) -> None:
        self.rows = []  # No key may act on what the last query found.
        self.fill()

    @work(exclusive=True, group="rows")
    async def fill(self, keep: str | None = None) -> None:
        await asyncio.sleep(TYPING_SECONDS)
        self.rows = await self._rows(self.query_one(Input).value.strip())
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
        row = self.row
        text = f"{code(row.title)}\n\n{code(row.about)}" if row else "Nothing matches."
        if (
            row
            and self.view == NOTES
            and (note := await self.ask("read", ref=row.ref, counted=False))
        ):
            pinned = ", pinned" * bool(note["meta"].get("pinned"))
            text = f"{code(note['path'])}{pinned}\n\n{note['body'][:PREVIEW_CHARACTERS]}"
        await self.query_one(Markdown).update(safe(text))

    @work(exclusive=True, group="status")
    async def show_status(self) -> None:
        if status := await self.ask("status"):
            conflicts = f" Conflicts: {status['conflicts']}." * bool(status["conflicts"])
            line = f"Notes: {status['notes']:,}. {status['sync']['summary']}{conflicts}"
            self.query_one("#state", Static).update(safe(line))

    def action_move(self, step: int) -> None:
        listing = self.query_one(OptionList)
        listing.action_cursor_down() if step > 0 else listing.action_cursor_up()

    def action_view(self, view: str) -> None:
        box, self.view, self.rows = self.query_one(Input), view, []
        box.value, box.placeholder = "", _PROMPTS[view]
        box.focus()
        self.refresh_bindings()
        self.fill()

    async def _change(self, said: str, method: str, **arguments: Any) -> None:
        keep = self.row.key if self.row else None
        if await self.ask(method, **arguments):
            self.notify(safe(said), markup=False)
        self.fill(keep)
        self.show_status()

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    async def chosen(self) -> None:
        box = self.query_one(Input)
        if self.view != SETTINGS:
            await (self.action_edit() if self.view == NOTES else self.action_restore())
        elif typed := re.fullmatch(r"\s*([\w.]+)\s*=(.*)", box.value):
            await self._change(
                f"Set {typed[1]}", "retune", values={typed[1]: typed[2].strip() or None}
            )
        elif self.row:
            box.value = f"{self.row.key} = "
            box.focus().action_end()

    async def action_edit(self) -> None:
        """An empty edit commits the note as it stands: before the editor, and after."""
        if (row := self.row) and await self.ask("edit", ref=row.ref):
            before = read_if_there(self.client.place.root / row.key)
            with self.suspend():
                try:
                    click.edit(filename=str(self.client.place.root / row.key))
                except click.ClickException as error:  # If it left, the screen would not come back.
                    self.notify(f"{error.message}; check $EDITOR", severity="error", markup=False)
            same = read_if_there(self.client.place.root / row.key) == before
            await self._change(
                f"{'No change to' if same else 'Saved'} {row.key}", "edit", ref=row.ref
            )

    async def action_pin(self) -> None:
        if (row := self.row) and (note := await self.ask("read", ref=row.ref, counted=False)):
            pinned = not note["meta"].get("pinned")
            await self._change(
                f"{'Pinned' if pinned else 'Unpinned'} {row.key}", "pin", ref=row.ref, pinned=pinned
            )

    async def action_remove(self) -> None:
        if row := self.row:
            await self._change(f"Moved {row.key} to the trash", "remove", refs=[row.ref])

    async def action_restore(self) -> None:
        if row := self.row:
            await self._change(f"Restored {row.key}", "restore", ref=row.key)

    @work(group="sync")
    async def action_sync(self) -> None:
        await self._change("Synced", "sync")
