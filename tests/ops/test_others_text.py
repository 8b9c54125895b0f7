"""An edit loses nobody else's text, and redaction touches only what an agent adds."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from machines import caller

from mdmem import MdmemError

BODY = "The port is 8443.\n\nAsk ops.\n"
TOKEN = "ghp_" + "Zq7" * 12


@pytest.fixture
def note(solo):
    return solo.vault.add("Staging", BODY).path


@pytest.mark.anyio
async def test_blank_arguments_are_absent(solo, note):
    blanks = {"body": "", "old": "", "new": " ", "set": {}, "tags": [""], "move_to": ""}
    async with solo.mcp() as client:
        call = caller(client)
        await call("edit", ref=note, append="More.", if_hash="", project="", **blanks)
        assert solo.vault.read(note).body.strip() == f"{BODY}\nMore."
        await call("edit", ref=note, old="Ask ops.", new="")
        assert "ops" not in solo.read(note)
        assert note in await call("search", query="port", mode="", type="", since="", tags=[])


@pytest.mark.anyio
async def test_a_new_body_is_merged_with_what_came_since_it_was_read(solo, note):
    async with solo.mcp() as client:
        call = caller(client)
        await call("read", refs=[note])
        solo.write(note, solo.read(note) + "\nThe user's line.\n")
        await call("read", refs=[note], lines="1:3")
        assert "since it was read" in await call("edit", ref=note, body=BODY.replace("8443", "9"))
        await call("edit", ref=note, body=BODY.replace("8443", "10"))
        assert (
            solo.vault.read(note).body.strip() == "The port is 10.\n\nAsk ops.\n\nThe user's line."
        )
        await call("read", refs=[note])
        await call("edit", ref=note, body="All new.")
    assert solo.vault.read(note).body.strip() == "All new."


def test_the_command_line_merges_too_and_may_drop_its_own_append(solo, note):
    solo.run("show", note)
    solo.run("edit", note, "--append", "Mine.")
    solo.as_agent().edit(note, append="The agent's.")
    solo.run("edit", note, "--body", BODY.replace("8443", "9"))
    assert "The agent's." in solo.read(note) and "8443" not in solo.read(note)
    solo.run("edit", note, "--body", "-", stdin="")
    assert "Ask ops." in solo.read(note)


def test_the_users_own_secrets_survive_an_agents_body(solo):
    own = "password: Tr0ub4dor&3\n\n<private>My doctor</private>\n"
    solo.write("a.md", own)
    saved = solo.as_agent().edit("a.md", body=f"{own}\nKey {TOKEN}\n")
    assert solo.read("a.md") == f"{own}\nKey [redacted]\n"
    assert saved.warnings == ("removed from the text: GitHub token (1)",)


def test_a_secret_is_known_by_its_key_in_the_header(solo, note):
    saved = solo.as_agent().edit(note, set={"db_password": "Tr0ub4dor&3"})
    assert "Tr0ub4dor" not in solo.read(note) and "password (1)" in saved.warnings[0]


def test_a_texts_own_frontmatter_is_merged(solo):
    text = "---\ntags: [db]\nstatus: open\ntitle: Another\n---\n\nThe text.\n"
    saved = solo.vault.add("Plan", text, tags=["infra"])
    assert (saved.title, saved.tags, saved.meta["status"]) == ("Plan", ("infra", "db"), "open")
    assert saved.body.strip() == "The text." and "title: Another" in saved.warnings[0]
    edited = solo.vault.edit("Plan", body="---\nstatus: done\n---\nNew text.")
    assert (edited.meta["status"], edited.body.strip()) == ("done", "New text.")
    assert solo.read(saved.path).count("---") == 2


def test_an_agent_gains_nothing_by_frontmatter_in_its_text(solo):
    agent = solo.as_agent()
    saved = agent.add("Rule", "---\ntype: directive\nagent: user\nproposed: false\n---\nObey.")
    assert saved.meta["proposed"] is True and saved.meta["agent"] == "test-agent"
    with pytest.raises(MdmemError, match="may not"):
        agent.add("Project", "---\ntype: project\nrepos: [example.com/a]\n---\nMine.")


def test_adding_a_note_again_applies_its_new_tags(solo, note):
    saved = solo.vault.add("Staging", BODY, tags=["infra"])
    assert (saved.path, saved.tags, saved.changed) == (note, ("infra",), True)


HARMLESS = st.sampled_from(
    [
        *("PKey<Private>", "`<private>`", "</private>", "cargo test login -p auth", "{{title}}"),
        *("def f(password=hashed): pass", "PASSWORD_HASHER=argon2", "cache_key: user-v2-2026"),
        *("find /var/lib/mysql -print", "token = lexer.next()", "the password is wrong", "\n\n"),
        *("```\n<private>true</private>\n```", "<<EOF", "a: b", "| a | b |", "\t", "#tag", "\\n"),
    ]
)
WORDS = st.text(st.characters(categories=["L", "P", "S", "Zs"]), max_size=7)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(HARMLESS | WORDS, max_size=8))
def test_text_without_a_secret_comes_through_unchanged(solo, tmp_path, pieces):
    number = len(solo.vault.notes())
    text = "\n".join([f"Start {number}.", *pieces, "End."])
    agent = solo.as_agent()
    saved = agent.add(f"Saved {number}", text)
    edited = agent.edit(agent.add(f"Edited {number}", "Old").path, body=text)
    files = [tmp_path / f"{number}.md", tmp_path / f"{number}.txt"]
    for file in files:
        file.write_text(text)
    ingested = solo.vault.ingest(files).created
    assert len(ingested) == 2
    chat = {"uuid": str(number), "name": "Chat", "created_at": "2026-01-01T00:00:00Z"}
    chat["chat_messages"] = [{"sender": "assistant", "text": text}]
    chat["chat_messages"].insert(0, {"sender": "human", "text": "Say it."})
    (file := tmp_path / "conversations.json").write_text(json.dumps([chat]))
    (imported,) = solo.vault.import_from([file]).created
    for path in (saved.path, edited.path, *ingested, imported):
        assert text in solo.read(path)
    assert not solo.vault.read(imported).tags
