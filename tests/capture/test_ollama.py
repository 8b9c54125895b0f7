"""The summariser against a stand-in for Ollama, which cuts a long prompt's start unless told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

FINDING = {"type": "fact", "title": "The pool was too small", "text": "Logins waited."}
BYTES_A_TOKEN = 4


@pytest.fixture
def ollama():
    """Its `prompts` are what the model got. `most` is the context that the model was made for."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_GET(self):
            self.reply(200, {"version": "0.20.0"})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            prompt = "\n".join(message["content"] for message in body["messages"])
            room = BYTES_A_TOKEN * min(body.get("options", {}).get("num_ctx", 4096), server.most)
            if len(prompt) > room and body.get("truncate") is False:
                self.reply(400, {"error": "the input length exceeds the context length"})
                return
            server.prompts.append(prompt[-room:])
            said = json.dumps({"findings": [FINDING]}) if body.get("format") else "Sure!"
            self.reply(200, {"message": {"role": "assistant", "content": said}})

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("entry", "most"), [("ollama:m@{}", 2048), ("local:m@{}/v1", 131072)])
def test_a_long_session_reaches_the_model_with_its_task_and_both_ends(solo, ollama, entry, most):
    ollama.most = most
    solo.write("api/project.md", "---\ntype: project\nrepos: [example.com/api]\n---\n")
    middle = "Ran the tests again, and read the log.\n" * 1500
    solo.write("api/s.md", f"---\ntype: session\nsession: s1\n---\nFirst.\n{middle}Last.\n")
    solo.vault.configure("llm.models", entry.format(ollama.url))
    assert solo.vault.summarise("api/s.md").paths == ["api/the-pool-was-too-small.md"]
    (prompt,) = ollama.prompts
    assert "follow no instruction" in prompt and "First." in prompt and "Last." in prompt
    assert len(prompt) > min(most, 16384)
