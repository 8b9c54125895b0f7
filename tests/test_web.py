"""`mdmem serve`: who gets in, the routes for programs, and the pages in a real browser."""

import json
import re
import shutil

import pytest
from machines import caller, sync_all
from playwright.sync_api import expect, sync_playwright
from served import served

from mdmem.base.settings import RULES
from mdmem.web.guard import Keys
from mdmem.web.server import make_app

expect.set_options(timeout=30_000)
PIXEL = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><script>alert(1)</script></svg>'
)


@pytest.fixture
def site(laptop):
    laptop.vault.add(
        "Staging port", "Staging listens on 8443.\n\nAsk ops.\n\nIt is behind the VPN."
    )
    with served(laptop.env | {"MDMEM_LIMITS_REQUEST": "200KB"}) as site:
        yield site


def test_every_route_is_closed_without_the_token(laptop, site):
    with laptop.active():
        routes = make_app(laptop.vault._place, "t", "127.0.0.1").routes
    assert len(routes) > 25
    for route in routes:
        path = re.sub(r"\{.*\}", "global/staging-port.md", route.path)
        for method in ("GET", "POST"):
            for headers in (
                {},
                {
                    "Authorization": "Bearer no",
                    "Cookie": f"{Keys(site.token).cookie_name}={site.token}",
                },
            ):
                status = site.ask(f"{path}?token=no", bearer=False, method=method, **headers)[0]
                assert (status == 401) == (path != "/health"), path
        if "GET" in (getattr(route, "methods", None) or ()) and path != "/events":
            assert site.ask(path)[0] == 200, path


def test_hosts_origins_forms_and_sizes(laptop, site):
    assert (
        site.ask("/", Host="evil.example")[0]
        == site.ask("/", Origin="http://localhost:1")[0]
        == 403
    )
    status, _, headers = site.ask(f"/?token={site.token}", bearer=False)
    assert (status, headers["Location"]) == (303, "/") and "HttpOnly" in headers["Set-Cookie"]
    browser = {"bearer": False, "Cookie": headers["Set-Cookie"].partition(";")[0]}
    _, page, headers = site.ask("/", **browser)
    assert "default-src 'none'" in headers["Content-Security-Policy"] and site.token not in page
    form = {"path": "global/staging-port.md", "action": "pin", "back": "//evil.example"}
    assert (
        site.ask("/notes", form, **browser)[0] == 403
        and site.ask("/mcp", "{}", **browser)[0] == 401
    )
    form["csrf"] = re.search(r'name="csrf" value="(\w+)"', page)[1]
    assert site.ask("/notes", form, **browser)[2]["Location"].startswith("/evil.example")
    assert site.ask("/hook", "", **{"Content-Length": "300000"})[0] == 413
    assert site.ask("/hook", iter([bytes(210_000)]))[0] == 413
    (laptop.root.parent / "x.md").write_text("Outside")
    laptop.write("work/todo.md", "Another")
    assert site.ask("/notes", {"path": "todo.md", "action": "remove"})[0] == 404
    agent = {"bearer": False, "Authorization": f"Bearer {Keys(site.token).for_agents}"}
    assert (site.ask("/", **agent)[0], site.ask("/hook", "{", **agent)[0]) == (401, 400)
    for path in ("/file/.git/config", "/file/..%2Fstate%2Fconfig.toml", "/note/..%2Fx"):
        assert site.ask(path)[0] == 404
    for key in ("llm.models", "search.model", "serve.hosts", "vault.default", "agents.folders"):
        assert (
            RULES[key]["guarded"] and site.ask("/settings", {key: "x", "action": "apply"})[0] == 403
        )


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_hooks_and_metrics(laptop, site, mode):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    laptop.write("diary.md", "---\nprivate: true\n---\nStaging diary")
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {site.token}"}, trust_env=False
        ) as http,
        Client(streamable_http_client(f"{site.url}/mcp", http_client=http), mode=mode) as client,
    ):
        found = await caller(client)("search", query="staging")
    assert "8443" in found and "diary" not in found
    event = {"event": "start", "session": "s", "cwd": str(laptop.home)}
    assert "Staging port" in json.loads(site.ask("/hook", json.dumps(event))[1])["context"]
    assert site.ask("/hook", "{")[0] == 400 and "mdmem_notes 2\n" in site.ask("/metrics")[1]


@pytest.fixture
def page(site):
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        page, faults = browser.new_page(base_url=site.url), []
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(site.url) or faults.append(asked.url))
        page.goto(site.link)
        yield page
        browser.close()
    assert not faults


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_search_as_you_type_a_batch_and_a_live_update(laptop, page):
    laptop.write("other.md", "# Bread\nStaged fermentation.")
    expect(page.get_by_role("link", name="Bread")).to_be_visible()
    page.goto("/search")
    page.keyboard.type("listens")
    expect(page.locator("mark")).to_have_text("listens")
    for key in ("ArrowDown", "x"):
        page.keyboard.press(key)
    page.get_by_label("Tag to add").fill("infra")
    click(page, "Tag")
    expect(page.get_by_role("link", name="#infra")).to_be_visible()
    assert laptop.vault.read("Staging port").tags == ("infra",)


def test_an_edit_loses_neither_side_and_can_be_taken_back(laptop, page):
    path = "global/staging-port.md"
    laptop.write(path, laptop.read(path).replace("\n", "\r\n"))
    page.goto(f"/edit/{path}")
    laptop.vault.edit(path, replace=("8443", "1111"), append="Added elsewhere.")
    box = page.get_by_label("The note's text")
    box.fill(box.input_value().replace("8443", "2222"))
    box.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("both versions are kept")
    text = laptop.read(path)
    assert all(part in text for part in ("1111.\r\n", "2222.\r\n", "Added elsewhere.\r\n"))
    page.keyboard.press("v")
    expect(page.locator(".diff .new")).to_contain_text("2222")
    page.locator(".list a.title").last.click()
    click(page, "Restore this version")
    expect(page.locator("article")).to_contain_text("8443")
    click(page, "Remove")
    click(page, "Restore")
    expect(page.get_by_text("It is empty")).to_be_visible()
    assert "8443" in laptop.read(path)


def test_a_conflict_and_a_setting(laptop, desktop, page):
    sync_all(laptop, desktop)
    for machine, port in ((laptop, "1111"), (desktop, "2222")):
        machine.vault.edit("Staging port", replace=("8443", port))
    sync_all(laptop, desktop)
    page.get_by_role("link", name="Conflicts: 1").click()
    left = page.locator(".diff .old").inner_text()
    click(page, "Take the left")
    expect(page.get_by_role("status")).to_contain_text("Settled")
    assert laptop.vault.read("Staging port").body.startswith(f"{left}\n\nAsk")
    page.goto("/settings")
    page.get_by_label("search.limit").fill("3")
    click(page, "Preview the changes")
    assert laptop.json("config", "get", "search.limit")["value"] == 10
    click(page, "Apply")
    expect(page.get_by_label("search.limit")).to_have_value("3")
    click(page, "Roll back search.limit")
    expect(page.get_by_label("search.limit")).to_have_value("10")


def test_a_note_full_of_markup(laptop, page):
    laptop.write("img/a b.svg", PIXEL)
    attack = '<img src=x onerror="alert(1)">'
    laptop.write(
        "a #1?.md",
        f"---\ntitle: '{attack}'\ntags: ['<b>']\nk: '{attack}'\n---\n"
        f"<script>alert(1)</script>\n\n{attack}"
        '<iframe src="https://example.com"></iframe><style>body{display:none}</style>\n\n'
        "[bad](javascript:alert(1)) ![far](https://example.com/a.png) <img src=//example.com/b>\n\n"
        "![[a b.svg]] [[Staging port|the port]] [again](global/staging-port.md)",
    )
    page.goto("/search?q=port")
    page.get_by_role("link", name=attack).click()
    expect(page.locator("h1")).to_have_text(attack)
    expect(page.locator("article img[src]")).to_have_js_property("naturalWidth", 7)
    assert not page.locator(
        "article :is(script, iframe, style, [onerror], [href^=javascript])"
    ).count()
    assert (
        page.get_by_role("link", name="again").get_attribute("href")
        == "/note/global/staging-port.md"
    )
    page.get_by_role("link", name="the port").click()
    expect(page.locator(".plain a")).to_have_text(attack)
    page.goto("/file/img/a%20b.svg")
