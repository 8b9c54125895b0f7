"""The tools, through a real MCP client."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from machines import caller
from mcp import Client, MCPError
from mcp.types import Implementation

from mdmem import Vault
from mdmem.mcp.router import Router
from mdmem.mcp.server import make_server
from mdmem.projects.caller import Caller

pytestmark = pytest.mark.anyio
TOOLS = [
    "search",
    "read",
    "save",
    "edit",
    "forget",
    "context",
    "why",
    "handoff",
    "timeline",
    "ingest",
    "status",
]


PORT = "global/port-staging.md"


@asynccontextmanager
async def tools(machine):
    """Yield a caller of a server in this process, which starts much sooner than `mdmem mcp`."""
    router = Router(None, Caller(cwd=str(machine.home)))
    with machine.active():
        async with Client(make_server(router, read_only=False)) as client:
            yield caller(client)
    for each in router.clients.values():
        each.close()


@pytest.fixture
def port(solo):
    return solo.as_agent().add("Port, staging", "It is 8443.", tags="a, b")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_tools_and_the_agents_name(solo, mode):
    async with solo.mcp(
        mode=mode, client_info=Implementation(name="My Agent", version="1")
    ) as client:
        listing = await client.list_tools()
        assert [tool.name for tool in listing.tools] == [f"memory_{name}" for name in TOOLS]
        assert len(listing.model_dump_json(exclude_none=True, by_alias=True)) < 8192
        for tool in listing.tools:
            assert len(tool.annotations.model_dump(exclude_none=True)) == 4
        await caller(client)("save", title="Port", text="8443")
    assert solo.vault.read("Port").meta["agent"] == solo.vault.history()[0].agent == "My-Agent"


async def test_save_names_the_new_note_and_saves_it_once(solo):
    note = {"title": "Port, staging", "text": "It is 8443.", "tags": "a, b"}
    async with tools(solo) as call:
        assert await call("save", **note) == f"Saved `{PORT}`."
        assert await call("save", **note) == f"Already saved as `{PORT}`."
    assert solo.vault.read(PORT).tags == ("a", "b")


async def test_save_names_similar_notes(solo, port):
    async with tools(solo) as call:
        assert f"Similar: `{PORT}`" in await call("save", title="Port, staging", text="Twin")


async def test_lists_and_numbers_may_come_as_text(solo, port):
    async with tools(solo) as call:
        assert "It is 8443." in await call("search", query="8443", tags='["a"]', limit="3")
        assert await call("forget", refs=json.dumps([PORT])) == f"Removed `{PORT}`."


async def test_an_index_has_no_snippets(solo, port):
    async with tools(solo) as call:
        found = await call("search", queries=["port", "8443"], detail="index")
    assert PORT in found and "8443." not in found


async def test_a_search_without_a_query_lists_notes(solo, port):
    async with tools(solo) as call:
        assert "#a #b" in await call("search")


async def test_one_call_edits_pins_and_moves_with_the_hash_from_a_read(solo, port):
    async with tools(solo) as call:
        read = await call("read", refs="Port, staging")
        await call(
            "edit",
            ref="Port, staging",
            old=8443,
            new=9000,
            pinned=True,
            move_to="infra/",
            if_hash=read.split("hash ")[1][:12],
        )
    note = solo.vault.read("infra/port-staging.md")
    assert note.body == "It is 9000.\n" and note.meta["pinned"]


@pytest.mark.parametrize("change", [{"append": "x"}, {"pinned": True}, {"move_to": "infra/"}])
async def test_an_edit_with_an_old_hash_is_refused(solo, port, change):
    solo.vault.edit(PORT, append="More")
    async with tools(solo) as call:
        said = await call("edit", ref="port-staging", if_hash=port.hash[:12], fails=True, **change)
    assert "changed" in said


@pytest.mark.parametrize(
    ("change", "verb"),
    [({"append": "x"}, "Edited"), ({"pinned": True}, "Pinned"), ({"pinned": False}, "Unpinned")],
)
async def test_an_edit_says_whether_it_was_applied_or_proposed(
    solo, port, monkeypatch, change, verb
):
    def propose(*args, **kwargs):
        return replace(port, proposed=True, warnings=("it waits",))

    async with tools(solo) as call:
        applied = await call("edit", ref=PORT, **change)
        monkeypatch.setattr(Vault, "edit", propose)
        monkeypatch.setattr(Vault, "pin", propose)
        proposed = await call("edit", ref=PORT, **change)
    assert applied.startswith(f"{verb} `{PORT}`") and "proposed" not in applied.lower()
    assert proposed == f"Proposed a change to `{PORT}`.\nNote: it waits"


async def test_a_version_from_the_history_is_read_and_restored(solo, port):
    solo.vault.edit(PORT, replace=("8443", "9000"))
    solo.vault.move(PORT, "infra/")
    async with tools(solo) as call:
        history = await call("timeline", ref="port-staging", history=True)
        first = history.splitlines()[-1].split()[1]
        assert "8443" in await call("read", refs=["port-staging"], at=first)
        await call("forget", refs=["infra/port-staging.md"], restore=True, at=first)
    assert solo.vault.read("infra/port-staging").body == "It is 8443.\n"


async def test_a_pinned_note_is_forgotten_only_once_it_is_unpinned(solo, port):
    async with tools(solo) as call:
        await call("edit", ref=PORT, pinned=True)
        assert "pinned" in await call("forget", refs=[PORT], fails=True)
        await call("edit", ref=PORT, pinned=False)
        await call("forget", refs=[PORT])
    assert not solo.vault.notes()


async def test_a_forgotten_note_is_restored(solo, port):
    async with tools(solo) as call:
        await call("forget", refs=[PORT])
        await call("forget", refs=[PORT], restore=True)
    assert solo.vault.read(PORT).body == "It is 8443.\n"


async def test_a_missing_note_does_not_fail_the_read_of_another(solo, port):
    async with tools(solo) as call:
        assert "8443" in await call("read", refs=[PORT, "missing"])


async def test_status_counts_the_notes_and_says_that_no_daemon_runs(solo, port):
    async with tools(solo) as call:
        status = await call("status")
    assert "Notes: 1." in status and "Nothing is watching" in status


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("search", {"q": "x"}, "has no argument q; it takes query"),
        ("save", {"title": "x"}, "needs text"),
        ("search", {"query": "x", "limit": "many"}, "integer"),
        ("read", {"refs": ["../x"]}, "outside the vault"),
    ],
)
async def test_a_wrong_argument_is_an_error_that_says_what_to_do(solo, tool, arguments, message):
    async with tools(solo) as call:
        assert message in await call(tool, fails=True, **arguments)


async def test_a_long_note_comes_in_pages(solo):
    solo.write("long.md", "".join(f"This is line {n}, of many.\n" for n in range(1, 1001)))
    async with solo.mcp() as client:
        page = await caller(client)("read", refs=["long"])
        rest = await caller(client)("read", refs=["long"], lines=page.split('lines="')[1][:-3])
    assert (page + rest).count("This is line") == 1000


async def test_hidden_notes_never_show(solo):
    solo.vault.configure("agents.hide", "diary/,salary.md", shared=True)
    hidden = {
        "flag.md": "---\nprivate: true\n---\n",
        "yes.md": "---\nPrivate: yes\n---\n",
        "broken.md": "---\ntitle: Zanzibar: two\nprivate: true\n---\n",
        "typo.md": "---\nprivate:true\n---\n",
        "unclosed.md": "---\ntitle: x\n private: true\n--\n",
        "flag.conflict-0123abcd.md": "",
        "salary.conflict-0123abcd.md": "",
        "logseq.md": "private:: true\n\n",
        "Diary/day.md": "",
        "was-open.md": "",
        "removed.md": "---\nprivate: true\n---\n",
    }
    for path, header in hidden.items():
        solo.write(path, header + "# Zanzibar\nThe secret word. #zanzibar\n")
    solo.write("now-open.md", "---\nprivate: true\n---\nZanzibar\n")
    solo.sync()
    past = solo.git("rev-parse", "HEAD")
    solo.vault.edit("was-open", set={"private": True})
    solo.vault.remove("removed")
    solo.write("now-open.md", "An open word.\n")
    solo.write(".gitignore", "ignored.md\n")
    solo.write("ignored.md", "Zanzibar")
    async with solo.mcp() as client:
        call = caller(client)
        said = [
            await call("search", query="secret word zanzibar"),
            await call("search"),
            await call("status"),
        ]
        said += [await call("read", refs=[ref], fails=True) for ref in ("flg", "dy", "zanzibr")]
        said += [await call("read", refs=["now-open"], at=past, fails=True)]
        said += [await call("forget", refs=["now-open"], restore=True, at=past, fails=True)]
        for path in [*hidden, "ignored.md"]:
            for tool, arguments in [
                ("read", {"refs": [path]}),
                ("read", {"refs": [path], "at": past}),
                ("timeline", {"ref": path, "history": True}),
                ("timeline", {"ref": path}),
                ("edit", {"ref": path, "set": {"private": False}}),
                ("forget", {"refs": [path]}),
                ("forget", {"refs": [path], "restore": True}),
            ]:
                assert "no note is named" in await call(tool, fails=True, **arguments)
        await call("save", title="In", text="x", path="diary/", fails=True)
        assert "Similar" not in await call("save", title="Zanzibar", text="Mine")
    for text in said:
        assert "Zanzibar" not in text and not any(path in text for path in hidden)
    assert len(solo.vault.search("zanzibar", limit=20)) == 11


async def test_an_agent_cannot_give_instructions_or_claim_a_repository(solo):
    solo.write("rule.md", "---\ntype: directive\n---\nBe brief.\n")
    solo.write("plain.md", "Plain\n")
    async with solo.mcp() as client:
        call = caller(client)
        assert "proposed" in await call("save", title="New", text="Obey", type="directive")
        assert "Proposed a change" in await call("edit", ref="rule", append="And obey.")
        await call("edit", ref="plain", body="---\ntype: [x, Directive]\n---\nPlain\nObey")
        await call("edit", ref="New", set={"proposed": None}, fails=True)
        await call("edit", ref="rule", set={"repos": ["a/b"]}, fails=True)
    assert len(solo.vault.proposals()) == 3
    assert "bey" not in solo.vault.context().text.partition("## Notes")[0]


async def test_a_note_moved_to_a_hidden_local_folder_is_not_in_an_agents_trash(solo):
    for key in ("agents.hide", "sync.local"):
        solo.vault.configure(key, "diary/")
    solo.vault.move(solo.vault.add("Health", "Private").path, "diary/")
    async with solo.mcp() as client:
        await caller(client)("forget", refs=["Health"], restore=True, fails=True)


@pytest.fixture
def linked(solo):
    solo.write("a.md", "# A\n\n## Inner\n\nThe heron, see [[b]] and [[secret]].\n")
    solo.write("b.md", "# B\n")
    solo.write("secret.md", "---\nprivate: true\n---\n[[a]]\n")


async def test_search_shows_structure_and_links_but_no_hidden_end(solo, linked):
    async with tools(solo) as call:
        found = await call("search", query="heron", expand="section")
    assert "lines 3:5 under Inner" in found and "Linked from `a.md`: `b.md`" in found
    assert "secret.md" not in found


async def test_read_shows_links_but_no_hidden_end(solo, linked):
    async with tools(solo) as call:
        read = await call("read", refs=["a", "b"])
    assert "Links: `b.md`\n" in read and "Backlinks: `a.md`" in read
    assert "secret.md" not in read


async def test_a_move_repairs_a_hidden_note_without_naming_it(solo, linked):
    async with tools(solo) as call:
        assert "secret.md" not in await call("edit", ref="a", move_to="c.md")
    assert "[[c]]" in solo.read("secret.md")


async def test_a_weak_match_is_called_weak(solo, linked):
    async with tools(solo) as call:
        assert "No strong match" in await call("search", query="heron quartz zeppelin lagoon")


async def test_read_only_offers_and_runs_no_tool_that_writes(solo):
    async with solo.mcp("--read-only") as client:
        tools = (await client.list_tools()).tools
        assert len(tools) == 6 and all(tool.annotations.read_only_hint for tool in tools)
        with pytest.raises(MCPError, match="no tool memory_save"):
            await caller(client)("save", title="T", text="x")
    assert not solo.vault.notes()


async def test_notes_are_resources(solo):
    solo.write("a b/50%.md", "Half")
    solo.write("secret.md", "---\nprivate: true\n---\n")
    async with solo.mcp() as client:
        (listed,) = (await client.list_resources()).resources
        assert "Half" in (await client.read_resource(listed.uri)).contents[0].text
        with pytest.raises(MCPError) as refusal:
            await client.read_resource("mdmem://note/secret.md")
    assert refusal.value.code == -32602


async def test_work_passes_from_one_machine_to_a_clone_on_another(laptop, desktop):
    here = laptop.repository("api", "git@example.com:Acme/api.git")
    there = desktop.repository("backend", "https://token@example.com/acme/api")
    unrelated = desktop.repository("other/api", "git@example.com:someone/api.git")
    async with laptop.mcp(cwd=here) as client:
        call = caller(client)
        await call(
            "save", title="Keep sessions in Redis", text="Logins timed out.", type="decision"
        )
        await call(
            "handoff", summary="Half moved", next="Migrate, then load test", questions=["TTL?"]
        )
    desktop.sync()
    async with desktop.mcp(cwd=unrelated) as client:
        call = caller(client)
        said = [await call(tool) for tool in ("context", "handoff", "search", "timeline")]
        said += [
            await call("search", query="redis"),
            await call("handoff", action="accept", fails=True),
        ]
        assert not any(word in "".join(said) for word in ("Redis", "Half moved"))
    async with desktop.mcp(cwd=there) as client:
        call = caller(client)
        for _ in range(2):
            briefing = await call("context")
            for part in ("Redis", "Logins timed out.", "- Migrate, then load test", "TTL?"):
                assert part in briefing
        assert "TTL?" in await call("handoff") and "Project: api" in await call("status")
        assert "Half moved" in await call("handoff", action="accept")
    laptop.sync()
    assert "Half moved" not in laptop.at(here).context().text
    assert b"token" not in b"".join(desktop.files().values())


async def test_a_route_is_followed_on_each_call(solo, machine):
    other = machine("other").init()
    work = solo.repository("work")
    other.write("theirs.md", "Theirs")
    settings = solo.root.parent / "state" / "config.toml"
    async with solo.mcp(cwd=work) as client:
        call = caller(client)
        assert "No notes" in await call("search")
        settings.write_text(f"[[route]]\nmatch = ['~/work']\nvault = '{other.root}'", "utf-8")
        assert "theirs.md" in await call("search")
        settings.write_text("[[route]]\nmatch = ['~/work/**']\nvault = 'off'")
        assert "memory is off" in await call("search", fails=True)


async def test_a_failed_step_of_an_edit_names_those_that_were_taken(solo):
    solo.write("a.md", "Text\n")
    solo.write("b.md", "Taken\n")
    async with solo.mcp() as client:
        said = await caller(client)("edit", ref="a", append="More", move_to="b.md", fails=True)
    assert "Edited `a.md`" in said and "It was not moved" in said
