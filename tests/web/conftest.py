import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from served import TOKEN, bearer, served
from starlette.testclient import TestClient

from mdmem.web.server import make_app

expect.set_options(timeout=30_000)


@pytest.fixture
def note(laptop):
    return laptop.vault.add(
        "Staging port", "Staging listens on 8443.\n\nAsk ops.\n\nIt is behind the VPN."
    )


@pytest.fixture
def site(laptop, note):
    with served(laptop.env | {"MDMEM_LIMITS_REQUEST": "200KB"}) as site:
        yield site


@pytest.fixture
def owner(laptop, note):
    """Yield a client with the token, of a site in this process, which starts much sooner."""
    with laptop.active():
        app = make_app(laptop.vault.runner.location, TOKEN, "127.0.0.1")
        with TestClient(app, "http://localhost", headers=bearer(TOKEN)) as client:
            yield client
        app.state.site.client.close()


@pytest.fixture
def page(site):
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        page = browser.new_page(base_url=site.url)
        faults = []
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(site.url) or faults.append(asked.url))
        page.goto(site.link)
        yield page
        browser.close()
    assert not faults
