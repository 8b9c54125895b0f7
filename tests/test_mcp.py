"""The tools, through a real MCP client."""

import json

import pytest
from machines import caller
from mcp import MCPError
from mcp.types import Implementation

pytestmark = pytest.mark.anyio
TOOLS = [
    "search",
    "read",
    "save",
    "edit",
    "forget",
    "context",
    "handoff",
    "timeline",
    "ingest",
    "status",
]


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


async def test_a_notes_whole_life(solo):
    async with solo.mcp() as client:
        call = caller(client)
        assert "`global/port-staging.md`" in await call(
            "save", title="Port, staging", text="It is 8443.", tags="a, b"
        )
        assert "Similar: `global/port-staging.md`" in await call(
            "save", title="Port, staging", text="Twin"
        )
        await call("forget", refs=json.dumps(["global/port-staging-2.md"]))
        assert "It is 8443." in await call("search", query="8443", tags='["a"]', limit="3")
        assert "8443." not in await call("search", queries=["port", "8443"], detail="index")
        assert "#a #b" in await call("search")
        read = await call("read", refs="Port, staging")
        stale = read.split("hash ")[1][:12]
        await call(
            "edit",
            ref="Port, staging",
            old=8443,
            new=9000,
            pinned=True,
            move_to="infra/",
            if_hash=stale,
        )
        assert "changed" in await call(
            "edit", ref="port-staging", append="x", if_hash=stale, fails=True
        )
        first = (
            (await call("timeline", ref="port-staging", history=True)).splitlines()[-1].split()[1]
        )
        assert "8443" in await call("read", refs=["port-staging"], at=first)
        assert "pinned" in await call("forget", refs=["infra/port-staging.md"], fails=True)
        await call("edit", ref="port-staging", pinned=False)
        await call("forget", refs=["infra/port-staging.md"])
        await call("forget", refs=["infra/port-staging.md"], restore=True)
        assert "9000" in await call("read", refs=["infra/port-staging.md", "missing"])
        await call("forget", refs=["infra/port-staging.md"], restore=True, at=first)
        assert "Notes: 1." in await call("status")
    assert solo.vault.read("infra/port-staging").body == "It is 8443.\n"


async def test_wrong_arguments_are_errors_that_say_what_to_do(solo):
    async with solo.mcp() as client:
        call = caller(client)
        assert "has no argument q; it takes query" in await call("search", q="x", fails=True)
        assert "needs text" in await call("save", title="x", fails=True)
        assert "integer" in await call("search", query="x", limit="many", fails=True)
        assert "outside the vault" in await call("read", refs=["../x"], fails=True)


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
        await call("edit", ref="rule", append="And obey.")
        await call("edit", ref="plain", body="---\ntype: [x, Directive]\n---\nObey")
        await call("edit", ref="rule", set={"proposed": None}, fails=True)
        await call("edit", ref="rule", set={"repos": ["a/b"]}, fails=True)
    assert len(solo.vault.notes(where={"proposed": True})) == 3


async def test_a_note_moved_to_a_hidden_local_folder_is_not_in_an_agents_trash(solo):
    for key in ("agents.hide", "sync.local"):
        solo.vault.configure(key, "diary/")
    solo.vault.move(solo.vault.add("Health", "Private").path, "diary/")
    async with solo.mcp() as client:
        await caller(client)("forget", refs=["Health"], restore=True, fails=True)


async def test_search_and_read_show_structure_and_links_but_no_hidden_end(solo):
    solo.write("a.md", "# A\n\n## Inner\n\nThe heron, see [[b]] and [[secret]].\n")
    solo.write("b.md", "# B\n")
    solo.write("secret.md", "---\nprivate: true\n---\n[[a]]\n")
    async with solo.mcp() as client:
        call = caller(client)
        found = await call("search", query="heron", expand="section")
        assert "lines 3:5 under Inner" in found and "Linked from `a.md`: `b.md`" in found
        read = await call("read", refs=["a", "b"])
        assert "Links: `b.md`\n" in read and "Backlinks: `a.md`" in read
        moved = await call("edit", ref="a", move_to="c.md")
        assert "No strong match" in await call("search", query="heron quartz zeppelin lagoon")
    assert "secret.md" not in found + read + moved
    assert "[[c]]" in solo.read("secret.md")


async def test_read_only_offers_and_runs_no_tool_that_writes(solo):
    async with solo.mcp("--read-only") as client:
        tools = (await client.list_tools()).tools
        assert len(tools) == 5 and all(tool.annotations.read_only_hint for tool in tools)
        await caller(client)("save", title="T", text="x", fails=True)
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
    other, work = machine("other").init(), solo.repository("work")
    other.write("theirs.md", "Theirs")
    settings = solo.root.parent / "state" / "config.toml"
    async with solo.mcp(cwd=work) as client:
        call = caller(client)
        assert "No notes" in await call("search")
        settings.write_text(f"[[route]]\nmatch = ['~/work']\nvault = '{other.root}'")
        assert "theirs.md" in await call("search")
        settings.write_text("[[route]]\nmatch = ['~/work/**']\nvault = 'off'")
        assert "memory is off" in await call("search", fails=True)


async def test_a_failed_step_of_an_edit_names_those_that_were_taken(solo):
    solo.write("a.md", "---\npinned: true\n---\nText\n")
    async with solo.mcp() as client:
        said = await caller(client)("edit", ref="a", append="More", pinned=False, fails=True)
    assert "Edited `a.md`" in said and "pin was not changed" in said
