"""`mdmem browse`, through Textual's pilot."""

import asyncio
from contextlib import nullcontext

import pytest
from textual.widgets import Markdown, Static

from mdmem.base.caller import Caller
from mdmem.daemon.client import Client
from mdmem.tui.browser import Browser


@pytest.mark.anyio
async def test_search_pin_edit_remove_restore_sync_and_a_setting(laptop, desktop, monkeypatch):
    note = laptop.vault.add("Staging [port]", "It listens on 8443.\x1b[31m")
    laptop.vault.add("Bread", "Sourdough")
    monkeypatch.setenv("EDITOR", "sed -i s/8443/9443/")
    with laptop.active():
        app = Browser(Client(laptop.vault._place), Caller())
        app.suspend = nullcontext  # There is no terminal to give up.
        async with app.run_test() as pilot:

            async def until(condition, *keys):
                await pilot.press(*keys)
                async with asyncio.timeout(60):
                    while not condition():
                        await pilot.pause(0.05)

            def shown():
                return app.query_one(Markdown).source

            await until(lambda: len(app.rows) == 1 and "8443" in shown(), *"listens")
            assert "\x1b" not in shown()
            await until(lambda: "pinned" in shown(), "ctrl+p")
            await until(lambda: "9443" in shown(), "enter")
            await until(lambda: not app.rows, "ctrl+x")
            await until(lambda: app.rows, "ctrl+t")
            await until(lambda: not app.rows, "ctrl+r")
            await until(lambda: "limit = 3" in str(app.rows), "ctrl+g", *"search.limit=3", "enter")
            await until(lambda: laptop.vault.status().sync.safe, "ctrl+s")
            await until(lambda: "Notes: 2" in str(app.query_one("#state", Static).content))
            await app.workers.wait_for_complete()
    desktop.sync()
    assert "9443" in desktop.read(note.path) and "pinned: true" in desktop.read(note.path)
