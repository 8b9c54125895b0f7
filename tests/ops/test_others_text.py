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


def test_a_line_that_both_changed_is_kept_twice(solo, note):
    solo.write(note, solo.read(note).replace("8443", "20"))
    saved = solo.vault.edit(note, body=BODY.replace("8443", "30"))
    assert "is 20." in saved.body and "is 30." in saved.body
    assert "both versions are kept" in saved.warnings[0]


@pytest.mark.parametrize("read", [None, {"lines": "1:1"}, {"most_shown": 17}])
def test_an_agents_body_drops_no_line_that_it_has_not_read(solo, read):
    solo.write("a.md", BODY)
    agent = solo.as_agent()
    if read:
        agent.read("a.md", **read)
    with pytest.raises(MdmemError, match="unread"):
        agent.edit("a.md", body="The port is 9.")
    agent.read("a.md", lines="1:1")
    agent.read("a.md", lines="2:3")
    assert agent.edit("a.md", body="The port is 9.").body == "The port is 9.\n"


def test_a_note_with_no_id_is_merged_after_a_move(solo):
    solo.write("a.md", BODY)
    solo.vault.read("a.md")
    solo.write("a.md", BODY + "\nA later line.\n")
    solo.vault.move("a.md", "old/")
    assert "A later line." in solo.vault.edit("old/a.md", body=BODY.replace("8443", "9")).body


def test_a_secret_is_known_by_the_line_that_it_is_put_into(solo):
    solo.write("a.md", "We use hunter2x9 racks.\n\nDB_PASSWORD=TODO\n")
    solo.as_agent().edit("a.md", replace=("TODO", "hunter2x9"))
    assert solo.read("a.md") == "We use hunter2x9 racks.\n\nDB_PASSWORD=[redacted]\n"


def test_an_agent_may_correct_a_line_of_the_users_private_block(solo):
    text = "<private>\nmy pin\nteh diary\n</private>\n"
    solo.write("a.md", text)
    solo.as_agent().read("a.md")
    solo.as_agent().edit("a.md", body=text.replace("teh", "the"))
    assert solo.read("a.md") == text.replace("teh", "the")


def test_a_bodys_own_header_adds_tags_and_keeps_the_id(solo):
    old = solo.vault.add("Tagged", "Old", tags=["a"])
    new = solo.vault.edit(old.path, body="---\nid: other\ntags: [z]\n---\nNew")
    assert (new.id, new.tags) == (old.id, ("a", "z"))


def test_adding_a_note_again_with_another_indent_is_no_duplicate(solo):
    first = solo.vault.add("Loop", "for a in b:\n    go()\n    stop()")
    assert solo.vault.add("Loop", "for a in b:\n    go()\nstop()").path != first.path


@pytest.mark.parametrize(
    "words", [["--vault", "", "ls"], ["mv", "Staging", ""], ["config", "set", "agents.hide", ""]]
)
def test_an_unset_shell_variable_changes_nothing(solo, note, words):
    assert "empty" in solo.run(*words, status=None).stderr


def test_the_command_line_merges_too(solo, note):
    solo.run("show", note)
    solo.run("edit", note, "--append", "From another shell.")
    solo.as_agent().edit(note, append="The agent's.")
    solo.run("edit", note, "--body", BODY.replace("8443", "9"))
    assert "From another shell." in solo.read(note)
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
        file.write_bytes(text.encode())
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
