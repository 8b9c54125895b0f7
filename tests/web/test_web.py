"""`mdmem serve`: who gets in, the routes for programs, and the pages in a real browser."""

import json
import os
import re

import pytest
from machines import caller, git, sync_all
from playwright.sync_api import expect
from served import NOTE, TOKEN, bearer, click

from mdmem import Vault
from mdmem.config.settings import RULES
from mdmem.results.proposals import Proposal, Replaced
from mdmem.results.review import Review
from mdmem.web.guard import Keys
from mdmem.web.server import make_app

PIXEL = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><script>alert(1)</script></svg>'
)


def log_in(client):
    """Swap the client's token for a cookie, as a browser does."""
    del client.headers["Authorization"]
    return client.get(f"/?token={TOKEN}", follow_redirects=False)


def test_every_route_is_closed_without_the_token(laptop, site):
    with laptop.active():
        routes = make_app(laptop.vault.runner.location, "t", "127.0.0.1").routes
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
            assert site.ask(path)[0] == {"/holds": 303, f"/conflict-file/{NOTE}": 404}.get(
                path, 200
            )


@pytest.mark.parametrize("header", [{"Host": "evil.example"}, {"Origin": "http://localhost:1"}])
def test_other_hosts_and_origins_are_refused(owner, header):
    assert owner.get("/", headers=header).status_code == 403


def test_the_link_gives_a_cookie_and_no_page_holds_the_token(owner):
    reply = log_in(owner)
    assert (reply.status_code, reply.headers["Location"]) == (303, "/")
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    home = owner.get("/")
    assert home.status_code == 200 and TOKEN not in home.text
    assert "default-src 'none'" in home.headers["Content-Security-Policy"]


def test_a_cookie_does_not_open_mcp(owner):
    log_in(owner)
    assert owner.post("/mcp", content="{}").status_code == 401


def test_a_form_needs_its_proof_and_leads_back_to_this_site(owner):
    log_in(owner)
    form = {"path": NOTE, "action": "pin", "back": "//evil.example"}
    assert owner.post("/notes", data=form).status_code == 403
    form["csrf"] = re.search(r'name="csrf" value="(\w+)"', owner.get("/").text)[1]
    reply = owner.post("/notes", data=form, follow_redirects=False)
    assert reply.headers["Location"].startswith("/evil.example")


def test_a_request_over_the_limit_is_refused(site):
    assert site.ask("/hook", "", **{"Content-Length": "300000"})[0] == 413
    assert site.ask("/hook", iter([bytes(210_000)]))[0] == 413


def test_a_form_does_not_reach_another_note_of_the_same_name(laptop, owner):
    laptop.write("work/todo.md", "Another")
    assert owner.post("/notes", data={"path": "todo.md", "action": "remove"}).status_code == 404


def test_the_agents_token_opens_hooks_and_no_page(owner):
    agent = bearer(Keys(TOKEN).for_agents)
    assert owner.get("/", headers=agent).status_code == 401
    assert owner.post("/hook", content="{", headers=agent).status_code == 400


def test_no_file_outside_the_notes_is_served(laptop, owner):
    (laptop.root.parent / "x.md").write_text("Outside")
    for path in ("/file/.git/config", "/file/..%2Fstate%2Fconfig.toml", "/note/..%2Fx"):
        assert owner.get(path).status_code == 404


def test_guarded_settings_cannot_be_changed(owner):
    for key in ("llm.models", "search.model", "serve.hosts", "vault.default", "agents.folders"):
        assert RULES[key]["guarded"]
        assert owner.post("/settings", data={key: "x", "action": "apply"}).status_code == 403


def test_every_page_renders_a_vault_with_everything_in_it(laptop, desktop, owner):
    vault = laptop.vault
    repo = laptop.repository("api")
    (repo / "auth.py").write_text("old")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add auth")
    agent = laptop.as_agent(cwd=repo, session="s1")
    auth = agent.add("Auth", "See [[Staging port]].", files="auth.py", tags="login")
    agent.add("Brevity", "Be brief.", type="directive")
    (repo / "auth.py").unlink()
    vault.add("New port", "Staging moved.", supersedes=vault.add("Old port", "Staging: 80").path)
    vault.remove(vault.add("Scrap", "Gone").path)
    laptop.write("expired.md", "---\nforget_after: 2020-01-01\n---\n# Lapsed\n")
    vault.read("Auth")
    sync_all(laptop, desktop)
    for machine, port in ((laptop, "1111"), (desktop, "2222")):
        machine.vault.edit(NOTE, replace=("8443", port))
    sync_all(laptop, desktop)
    laptop.hook("generic", {"event": "prompt", "session": "s2", "cwd": str(repo), "prompt": "Hi"})
    expected = {
        "/": ["Conflicts: 1", "1 proposal"],
        "/upkeep": ["Conflicts: 1", "Be brief.", "auth.py is gone", "Lapsed"],
        "/browse/": ["global/", "Lapsed"],
        "/tags": ["#login"],
        "/search": ["#login"],
        "/search?q=staging&inactive=1": ["<mark>Staging</mark>", "superseded"],
        "/search?since=nonsense": ['class="warn"', "No notes match."],
        f"/note/{auth.path}": ["<circle cx=", f'href="/note/{NOTE}"'],
        "/note/global/old-port.md": ["Superseded by"],
        f"/edit/{NOTE}": ["Ask ops."],
        f"/history/{NOTE}": ["Added by"],
        "/history/global/scrap.md": ["Restore this version"],
        "/timeline": ["All of this session", "Edited by", "Added by test-agent"],
        f"/projects?folder={vault.projects()[0].folders[0]}": [f"As in {repo}"],
        "/conflicts": ["1111", "2222"],
        "/trash": ["Scrap"],
        "/audit": ["test-agent on", "Undo"],
        "/stats": ["Growth", "Auth"],
        "/operations": ["Events waiting"],
        "/settings": ["<option selected>hybrid</option>", "Set with"],
    }
    for path, parts in expected.items():
        text = owner.get(path).text
        assert not [part for part in parts if part not in text], path


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("sync", "Commits pushed"),
        ("reindex", "Notes read again: 1."),
        ("capture", "Notes written: 0."),
    ],
)
def test_an_operation_reports_what_it_did(owner, action, message):
    assert message in owner.post("/operations", data={"action": action}).text


def test_an_export_can_be_uploaded(owner):
    upload = {"file": ("export.json", owner.get("/export").content)}
    assert "0 created, 0 updated, 1 already there." in owner.post("/import", files=upload).text


def test_an_upload_names_each_change(owner):
    messages = [{"sender": "human", "text": "Herons wade, with password=Tr0ub4dor&3x"}]
    chats = [{"uuid": "1", "name": "Herons", "chat_messages": messages}]
    upload = {"file": ("conversations.json", json.dumps(chats))}
    page = owner.post("/import", files=upload).text
    assert "Created " in page and "removed from the text: password (1)" in page


def test_a_new_note_can_be_undone(laptop, owner):
    assert "Saved." in owner.post("/new", data={"title": "Bread", "text": "Sourdough"}).text
    assert "Undone" in owner.post("/undo", data={"rev": laptop.vault.history()[0].rev}).text
    assert len(laptop.vault.notes()) == 1


def test_a_proposed_change_shows_its_agents_its_diff_and_what_it_replaces(
    laptop, owner, monkeypatch
):
    laptop.as_agent().add("Brevity", "Be brief.", type="directive")
    (rule,) = laptop.vault.proposals()
    details = {
        "agents": ("codex", "gemini"),
        "diff": "-Be long.\n+Be <short>.",
        "replaces": (Replaced("global/old.md", "Old rule", "Ramble."),),
    }
    proposals = [Proposal(**vars(rule) | details)]
    monkeypatch.setattr(Vault, "review", lambda vault: Review([], [], proposals))
    home = owner.get("/upkeep").text
    assert "from codex, gemini" in home
    assert "+Be &lt;short&gt;." in home and "Be brief." not in home
    assert 'href="/note/global/old.md">Old rule' in home and "Ramble." in home


@pytest.mark.parametrize(("action", "directives"), [("approve", 1), ("reject", 0)])
def test_a_proposal_is_decided_with_the_hash_that_was_shown(laptop, owner, action, directives):
    rule = laptop.as_agent().add("Brevity", "Be brief.", type="directive")
    home = owner.get("/upkeep").text
    assert f'value="{action}"' in home
    form = {"path": rule.path, "action": action}
    assert "Not done" in owner.post("/notes", data=form).text and laptop.vault.proposals()
    form["hash"] = re.search(r'name="hash" value="(\w+)"', home)[1]
    assert "Not done" not in owner.post("/notes", data=form).text
    assert not laptop.vault.proposals()
    assert len(laptop.vault.notes(type="directive")) == directives


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_over_http_shows_no_hidden_note(laptop, site, mode):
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


def test_a_hook_gets_the_briefing(laptop, owner):
    event = {"event": "start", "session": "s", "cwd": str(laptop.home)}
    assert "Staging port" in owner.post("/hook", json=event).json()["context"]


def test_a_malformed_hook_is_refused(owner):
    assert owner.post("/hook", content="{").status_code == 400


def test_metrics_count_hidden_notes_too(laptop, owner):
    laptop.write("diary.md", "---\nprivate: true\n---\nStaging diary")
    assert "mdmem_notes 2\n" in owner.get("/metrics").text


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


def test_a_conflict_is_settled_by_taking_a_side(laptop, desktop, page):
    sync_all(laptop, desktop)
    for machine, port in ((laptop, "1111"), (desktop, "2222")):
        machine.vault.edit("Staging port", replace=("8443", port))
    sync_all(laptop, desktop)
    page.get_by_role("link", name="Conflicts: 1").click()
    left = page.locator(".diff .old").inner_text()
    click(page, "Take the left")
    expect(page.get_by_role("status")).to_contain_text("Settled")
    assert laptop.vault.read("Staging port").body.startswith(f"{left}\n\nAsk")


def test_a_setting_is_previewed_applied_and_rolled_back(laptop, page):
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
        "a #1.md" if os.name == "nt" else "a #1?.md",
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


def test_a_hold_shows_on_every_page_and_can_be_taken_back(laptop, page):
    laptop.sync()
    before = laptop.read(NOTE)
    laptop.write(NOTE, f"{before}ghp_{'Zq7' * 12}")
    laptop.sync()
    page.goto("/trash")
    page.locator("#live a[href='/upkeep']").click()
    expect(page.get_by_text("has a secret")).to_be_visible()
    click(page, "Take the change back")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert laptop.read(NOTE) == before
