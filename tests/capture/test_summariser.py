"""The summariser, through each provider's real client library against a mock on loopback."""

import pytest
from hook_session import Session
from machines import eventually
from mock_models import MockModel

from mdmem import MdmemError

FINDING = {
    "type": "bugfix",
    "title": "The pool was too small",
    "text": "Logins waited for a connection.",
    "facts": ["It had 2 connections"],
    "concepts": ["Connection pool"],
    "files": ["auth.py", "invented.py"],
    "entities": ["Postgres"],
}
ANSWER = [("final_result", {"findings": [FINDING]})]


@pytest.fixture
def session(solo, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.setenv(name, f"key-of-{name}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "key")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    keys = "---\ntype: session\nsession: s1\n---\n"
    solo.write("api/project.md", "---\ntype: project\nrepos: [example.com/api]\n---\n")
    solo.write("api/s.md", f"{keys}Edited `auth.py` <private>for Contoso</private>")
    return "api/s.md"


@pytest.mark.parametrize(
    "provider", ["anthropic", "bedrock", "google", "local", "openai", "openrouter"]
)
def test_each_provider_after_one_that_fails(solo, session, provider):
    with MockModel(status=401) as broken, MockModel(calls=ANSWER) as working:
        solo.vault.configure("llm.models", [f"{provider}:m@{m.url}" for m in (broken, working)])
        (path,) = solo.vault.summarise(session).paths
    note = solo.vault.read(path)
    assert broken.requests and "Contoso" not in working.requests[0]
    assert (path, note.type, note.tags) == (
        "api/the-pool-was-too-small.md",
        "bugfix",
        ("connection-pool",),
    )
    assert (note.meta["files"], note.meta["entities"]) == (["auth.py"], ["Postgres"])
    assert "- It had 2 connections" in note.body
    assert [link.path for link in solo.vault.links(session).backlinks] == [path]
    assert ("key-of-OPENAI" in working.headers[0]) == (provider == "openai")


@pytest.mark.parametrize(
    "calls", [[], [("final_result", {"findings": [FINDING | {"type": "directive"}]})] * 3]
)
def test_a_bad_answer_leaves_the_digest(solo, session, calls):
    with pytest.raises(MdmemError, match="is off"):
        solo.vault.summarise(session)
    with MockModel("Error: quota exceeded {", calls) as model:
        solo.vault.configure("llm.models", f"local:m@{model.url}")
        before = solo.files()
        with pytest.raises(MdmemError, match="no model answered"):
            solo.vault.summarise(session)
    assert solo.files() == before


def test_the_daemon_summarises_an_ended_session(machine):
    owner = machine("owner", daemon=True).init()
    with MockModel(calls=ANSWER) as model:
        owner.vault.configure("llm.models", f"local:m@{model.url}")
        Session(owner, owner.repository("api")).whole("Fix the login timeout", "auth.py")
        assert eventually(lambda: owner.vault.notes(type="bugfix"))


def test_a_mistyped_provider_is_named_when_it_is_set_and_by_the_doctor(solo):
    assert "antropic:x" in solo.run("config", "set", "llm.models", "antropic:x").stderr
    assert "antropic:x" in solo.run("doctor", status=None).stdout
