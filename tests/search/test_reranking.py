"""The cross-encoder: when it runs, and how its model arrives."""

import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from machines import eventually

QUESTION = "how many people live in Berlin"
COMMIT = "0" * 40


def fill(machine):
    machine.write("c.md", "Rent is high.")
    machine.write("a.md", "How people in Berlin dress: many people live for fashion.")
    machine.write("b.md", "3.7 million people live in Berlin, by the last census.")


@pytest.fixture
def folder(shared, monkeypatch):
    monkeypatch.delenv("MDMEM_SEARCH_RERANKER")
    return shared / "models" / "ms-marco-MiniLM-L6-v2"


def test_only_a_close_call_is_reranked_unless_that_is_asked_for(model, solo, folder):
    fill(solo)
    solo.vault.configure("search.reranker", str(folder))
    assert solo.found(QUESTION)[0] == "b.md"
    assert solo.found(QUESTION, rerank=False)[0] == "a.md"
    assert "rerank" not in solo.vault.search("is rent high", explain=True)[0].signals
    assert "rerank" in solo.vault.search("is rent high", explain=True, rerank=True)[0].signals
    solo.vault.configure("search.rerank", False)
    assert solo.found(QUESTION)[0] == "a.md"


def test_a_missing_reranker_is_mentioned_only_if_it_was_asked_for(
    model, solo, tmp_path, monkeypatch
):
    fill(solo)
    monkeypatch.setenv("MDMEM_SEARCH_RERANKER", str(tmp_path / "none-here"))
    assert solo.vault.search(QUESTION).warnings == []
    hits = solo.vault.search(QUESTION, rerank=True)
    assert hits and hits.warnings[0].startswith("not reranked")


@pytest.fixture
def hub(folder):
    """A model hub with the one model, which answers nothing until it is opened."""
    files = {file.name: file for file in folder.rglob("*.json")}
    files["onnx/model_quantized.onnx"] = next(folder.rglob("*.onnx"))

    def about(name):
        data = files[name].read_bytes()
        return {
            "type": "file",
            "path": name,
            "size": len(data),
            "oid": hashlib.sha1(data).hexdigest(),
        }

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.set()
            server.opened.wait(120)
            path = self.path.partition("?")[0]
            name = path.partition("/resolve/")[2].partition("/")[2]
            if name:
                self.body = files[name].read_bytes()
            elif "/tree/" in path:
                self.body = json.dumps(list(map(about, files))).encode()
            else:
                siblings = [{"rfilename": each} for each in files]
                self.body = json.dumps({"id": "m", "sha": COMMIT, "siblings": siblings}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.body)))
            self.send_header("ETag", f'"{hashlib.sha1(self.body).hexdigest()}"')
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.opened = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.opened.set()
        server.shutdown()


def test_the_daemon_downloads_it_and_no_search_waits(model, machine, hub, tmp_path):
    (embedder,) = Path(os.environ["MDMEM_MODEL_CACHE"]).glob("models--*--all-MiniLM-L6-v2")
    shutil.copytree(embedder, tmp_path / "models" / embedder.name)
    one = machine("one", daemon=True).init()
    one.env |= {
        "MDMEM_MODEL_CACHE": str(tmp_path / "models"),
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "NO_PROXY": "127.0.0.1",
    }
    fill(one)
    one.run("daemon", "start")
    assert hub.asked.wait(120)
    result = one.json("search", QUESTION)
    assert (result["hits"][0]["path"], result["warnings"]) == ("a.md", [])
    hub.opened.set()
    eventually(lambda: one.json("search", QUESTION)["hits"][0]["path"] == "b.md")
