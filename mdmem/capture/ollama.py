"""Asking Ollama for findings, through its own API.

The one that it has in common with OpenAI cannot set the size of the context, which may be only
4,000 tokens, and then silently drops the start of the prompt.
"""

import json
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any

from mdmem.capture.findings import TASK, Finding, Findings
from mdmem.config.requests import opener_for
from mdmem.privacy.redaction import shortened

USUAL_URL = "http://localhost:11434"
CONTEXT_TOKENS, ANSWER_TOKENS = 16_384, 2048
RECORD_BYTES, LEAST_RECORD_BYTES = 36_000, 1000
PROBE_SECONDS = 5.0


def _ask(url: str, route: str, body: object, seconds: float) -> Any:
    address = url.rstrip("/").removesuffix("/v1") + route
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(address, data, {"Content-Type": "application/json"})
    with opener_for(address).open(request, timeout=seconds) as response:
        return json.load(response)


def is_ollama(url: str) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return list(_ask(url, "/api/version", None, PROBE_SECONDS)) == ["version"]
    return False


def ask_ollama(model: str, url: str, record: str, seconds: float) -> list[Finding]:
    """Of a record that is too long for the model, it is given both ends."""
    most = min(RECORD_BYTES, len(record.encode()))
    while True:
        messages = [("system", TASK), ("user", shortened(record, most))]
        body = {
            "model": model,
            "messages": [{"role": role, "content": text} for role, text in messages],
            "format": Findings.model_json_schema(),
            "options": {"num_ctx": CONTEXT_TOKENS, "num_predict": ANSWER_TOKENS},
            "truncate": False,
            "think": False,
            "stream": False,
        }
        try:
            answer = _ask(url, "/api/chat", body, seconds)["message"]["content"]
        except urllib.error.HTTPError as error:
            with error:
                said = error.read(300).decode(errors="replace")
            most //= 2
            if "context" not in said or most < LEAST_RECORD_BYTES:
                raise ValueError(f"it answered {error.code}: {said}") from None
        else:
            return Findings.model_validate_json(answer).findings
