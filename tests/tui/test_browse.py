"""`mdmem browse`, through Textual's pilot."""

import asyncio
from contextlib import asynccontextmanager, nullcontext

import pytest
from machines import editor_that_replaces
from textual.widgets import Markdown, Static

from mdmem.daemon.client import Client
from mdmem.projects.caller import Caller
from mdmem.tui.browser import Browser

pytestmark = pytest.mark.anyio


class Screen:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def preview(self):
        return self.app.query_one(Markdown).source

    @property
    def state(self):
        return str(self.app.query_one("#state", Static).content)

    async def until(self, condition, *keys):
        await self.pilot.press(*keys)
        async with asyncio.timeout(60):
            while not condition():
                await self.pilot.pause(0.05)

    async def find_the_port(self):
        await self.until(lambda: len(self.app.rows) == 1 and "8443" in self.preview, *"listens")


@asynccontextmanager
async def browsing(machine):
    with machine.active():
        app = Browser(Client(machine.vault.runner.location), Caller())
        app.suspend = nullcontext  # There is no terminal to give up.
        async with app.run_test() as pilot:
            yield Screen(app, pilot)
            await asyncio.gather(*(each.wait() for each in app.workers), return_exceptions=True)
        app.vault.close()


@pytest.fixture
def note(laptop):
    laptop.vault.add("Bread", "Sourdough")
    return laptop.vault.add("Staging [port]", "It listens on 8443.\x1b[31m")


async def test_a_search_previews_its_hit_without_control_characters(laptop, note):
    async with browsing(laptop) as screen:
        await screen.find_the_port()
        assert "\x1b" not in screen.preview


async def test_a_note_is_pinned(laptop, note):
    async with browsing(laptop) as screen:
        await screen.find_the_port()
        await screen.until(lambda: "pinned" in screen.preview, "ctrl+p")
    assert "pinned: true" in laptop.read(note.path)


async def test_a_note_is_opened_in_the_editor(laptop, note, monkeypatch):
    monkeypatch.setenv("EDITOR", editor_that_replaces("8443", "9443"))
    async with browsing(laptop) as screen:
        await screen.find_the_port()
        await screen.until(lambda: "9443" in screen.preview, "enter")
    assert "9443" in laptop.git("show", f"HEAD:{note.path}")


async def test_a_removed_note_is_restored_from_the_trash(laptop, note):
    async with browsing(laptop) as screen:
        await screen.find_the_port()
        await screen.until(lambda: not screen.app.rows and "Notes: 1" in screen.state, "ctrl+x")
        await screen.until(lambda: screen.app.rows, "ctrl+t")
        await screen.until(lambda: not screen.app.rows and "Notes: 2" in screen.state, "ctrl+r")


async def test_a_setting_is_changed(laptop):
    async with browsing(laptop) as screen:
        keys = ["ctrl+g", *"search.limit=3", "enter"]
        await screen.until(lambda: "limit = 3" in str(screen.app.rows), *keys)


async def test_a_sync_reaches_another_machine(laptop, desktop, note):
    laptop.vault.edit(note.path, replace=("8443", "9443"))
    laptop.vault.pin(note.path)
    async with browsing(laptop) as screen:
        await screen.until(lambda: laptop.vault.status().sync.safe, "ctrl+s")
    desktop.sync()
    assert "9443" in desktop.read(note.path) and "pinned: true" in desktop.read(note.path)


async def test_a_filter_and_backlinks(laptop, note):
    laptop.write("runbook.md", "See [[staging-port]]. #ops")
    async with browsing(laptop) as screen:

        def shows(*paths):
            return lambda: tuple(row.key for row in screen.app.rows) == paths

        await screen.until(shows("runbook.md"), *"tag:ops")
        await screen.until(shows(note.path), "ctrl+u", *"listens")
        await screen.until(shows("runbook.md"), "ctrl+l")
