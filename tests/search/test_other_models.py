"""A model behind a server, and the advice on other languages."""

import json
import os
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from machines import eventually
from pdfs import write_pdf

from mdmem import MdmemError
from mdmem.config.endpoints import leaves_machine
from mdmem.config.settings import DEFAULT_MODEL
from mdmem.index.embedder import embedder_for


@pytest.fixture
def server(model):
    """The real model behind OpenAI's protocol. It keeps all that it is sent."""
    embedder = embedder_for(DEFAULT_MODEL, Path(os.environ["MDMEM_MODEL_CACHE"]))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            made.seen += f"{self.path}\n{self.headers}{body.decode()}\n"
            vectors = embedder.passages(json.loads(body)["input"])[:, : made.length].tolist()
            data = [{"index": at, "embedding": each} for at, each in enumerate(vectors)]
            self.send_response(400 if len(body) > made.longest else made.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(made.answer or json.dumps({"data": data[::-1]}).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen, made.status, made.answer, made.length = "", 200, None, 384
        made.longest = 1 << 30
        made.url = f"http://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, daemon=True).start()
        yield made
        made.shutdown()


def fill(machine):
    machine.write("cat.md", "My cat keeps scratching the sofa.")
    machine.write("tax.md", "File the tax return by April.")


def test_a_server_finds_by_meaning_also_after_its_model_is_swapped(solo, server):
    fill(solo)
    solo.write("secret.md", "---\nprivate: true\n---\nThe dentist is on Friday.")
    assert solo.vault.configure("search.model", f"ollama:nomic-embed-text@{server.url}") == []
    assert solo.found("feline damaging furniture")[0] == "cat.md"
    assert solo.found("teeth appointment")[0] == "secret.md"
    assert "/v1/embeddings" in server.seen and "search_query: feline" in server.seen
    server.length = 256
    assert solo.found("feline damaging furniture")[0] == "cat.md"


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [(404, None, "404"), (302, None, "302"), (200, b"<html>", "embeddings"), (200, b"[]", "embed")],
)
def test_a_server_that_fails_costs_only_the_meaning(solo, server, status, answer, cause):
    fill(solo)
    server.status, server.answer = status, answer
    solo.vault.configure("search.model", f"local:m@{server.url}/v1")
    hits = solo.vault.search("sofa")
    assert (hits[0].path, hits.mode) == ("cat.md", "keyword") and cause in hits.warnings[0]
    assert cause in solo.vault.index().warnings[0]


def test_a_passage_that_is_too_long_for_the_server_is_cut(solo, server):
    fill(solo)
    solo.write("long.md", "Penguins " + "waddle about " * 40)
    server.longest = 200
    solo.vault.configure("search.model", f"local:m@{server.url}/v1")
    assert (solo.vault.index().pending, solo.found("antarctic birds")[0]) == (0, "long.md")


@pytest.mark.parametrize("daemon", [False, True])
def test_nothing_private_goes_to_another_machine(machine, server, daemon):
    one = machine("one", daemon=daemon).init()
    fill(one)
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    one.write("secret.md", "---\nprivate: true\n---\nzebra1 ![[scan.pdf]]")
    write_pdf(one.root / "scan.pdf", ["zebra2"])
    one.write(".gitignore", "drafts/\n")
    one.write("drafts/a.md", "![[draft.pdf]]")
    write_pdf(one.root / "draft.pdf", ["zebra8"])
    for number, path in enumerate(("diary/a.md", "here/a.md", "secret 2.md"), 3):
        one.write(path, f"zebra{number}")
    one.write("pasted.md", f"Sign in with {token} now.")
    key = "\n".join(f"> zebra{n}+{'Ab1/' * 14}" for n in range(26))
    one.write("key.md", f"> -----BEGIN PRIVATE KEY-----\n{key}\n> -----END PRIVATE KEY-----\n")
    one.write(
        "block.md", "<private>\n\n" + f"# zebra\n\n{'A zebra grazes. ' * 30}\n\n" * 5 + "</private>"
    )
    one.vault.configure("agents.hide", ["diary/"])
    one.vault.configure("sync.local", ["here/"])
    # Ollama passes a cloud model's requests on, so this loopback server counts as remote.
    (warning,) = one.vault.configure("search.model", f"ollama:m:cloud@{server.url}")
    assert server.url in warning
    one.run(*(("daemon", "start") if daemon else ("index",)))
    eventually(lambda: len(one.json("search", "type:pdf")["hits"]) == 2)
    eventually(lambda: one.json("status")["pending"] == 0)
    one.run("add", "zebra6", "--type", "decision", "cat sofa", "--path", "diary/b.md")
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(one.home)}
    one.hook("claude-code", prompt | {"prompt": "why does zebra7 keep scratching the sofa?"})
    result = one.json("search", "feline damaging furniture")
    assert (result["hits"][0]["path"], result["warnings"]) == ("cat.md", [])
    one.run("search", f"why does {token} fail")
    assert "Sign in with" in server.seen
    assert "zebra" not in server.seen and token not in server.seen
    assert one.found("zebra2")[:2].count("scan.pdf") == 1


@pytest.mark.parametrize(
    ("setting", "leaves"),
    [
        ("ollama:nomic-embed-text:v1.5", False),
        ("local:m@http://[::1]:8080/v1", False),
        ("local:m@http://localhost.example.com/v1", True),
        ("local:m@http://192.168.1.5:11434", True),
        ("openai:text-embedding-3-small", True),
        (DEFAULT_MODEL, False),
    ],
)
def test_which_servers_are_on_another_machine(setting, leaves):
    assert leaves_machine(setting) == leaves


@pytest.mark.parametrize("value", ["http://localhost:11434", "local:m", "local:m@http://a:b@c/v1"])
def test_a_server_that_is_named_wrongly_is_refused(solo, value):
    with pytest.raises(MdmemError, match=r"search\.model"):
        solo.vault.configure("search.model", value)


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("Das ist eine Notiz über den Garten, und sie ist nicht sehr lang.", True),
        ("这是一条关于花园的笔记，里面写着怎样用 Docker 给番茄浇水。", True),
        ("Это заметка о саде, и она не очень длинная, но полезная.", True),
        ("To jest notatka o ogrodzie, która mówi, jak często podlewać róże.", True),
        ("This is a note on the café in the garden, and it is not long.", False),
    ],
)
def test_init_and_status_name_the_command_that_switches(machine, monkeypatch, text, is_foreign):
    monkeypatch.delenv("MDMEM_SEARCH_MODEL")
    one = machine("one")
    for number in range(8):
        one.write(
            f"{number}.md", text if number % 2 else "We keep the rest of these notes in English."
        )
    said = one.run("init", one.root).stderr
    assert (
        ("not in English" in said) == ("not in English" in one.run("status").stderr) == is_foreign
    )
    if is_foreign:
        one.run(*shlex.split(said.split("`")[1])[1:])
        assert one.vault.status().warnings == []
