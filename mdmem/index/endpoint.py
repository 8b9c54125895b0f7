"""An embedding model behind an OpenAI-compatible server."""

import http.client
import json
import math
import urllib.error
import urllib.request
from collections.abc import Sequence
from typing import Any

from mdmem.config.dirs import AppDirs
from mdmem.config.endpoints import endpoint_in
from mdmem.config.providers import key_of
from mdmem.config.requests import opener_for
from mdmem.errors import MdmemError
from mdmem.index.embedder import Embedder

BATCH, SHORTEST_CUT = 32, 16
# A server may have to load its model first.
QUERY_SECONDS, BATCH_SECONDS = 10.0, 120.0
LONGEST_ANSWER = 32 * 1024 * 1024


class _Refused(MdmemError):
    """The server is there, and did not take this text."""


class EndpointEmbedder(Embedder):
    def load(self, *, download: bool) -> None:
        endpoint_in(self.name)

    def readable_share(self, text: str) -> float:
        return 1.0

    def _family(self) -> str:
        return endpoint_in(self.name).model

    def _embed_passages(self, texts: Sequence[str], cores: int) -> list[Any]:
        batches = (texts[at : at + BATCH] for at in range(0, len(texts), BATCH))
        return [vector for batch in batches for vector in self._fitted(batch)]

    def _fitted(self, texts: Sequence[str]) -> list[list[float]]:
        """Embed them, and of one that is too long for the server's model as much as it takes."""
        try:
            return self._ask(texts, BATCH_SECONDS)
        except _Refused:
            if len(texts) > 1:
                return [self._fitted([text])[0] for text in texts]
            if len(texts[0]) < SHORTEST_CUT:
                raise
            return self._fitted([texts[0][: len(texts[0]) // 2]])

    def _embed_query(self, text: str) -> list[Any]:
        return self._ask([text], QUERY_SECONDS)

    def _ask(self, texts: Sequence[str], seconds: float) -> list[list[float]]:
        endpoint = endpoint_in(self.name)
        body = json.dumps({"model": endpoint.model, "input": list(texts)}).encode()
        request = urllib.request.Request(f"{endpoint.url}/embeddings", body, self._headers())
        kind = MdmemError
        try:
            with opener_for(endpoint.url).open(request, timeout=seconds) as response:
                return _vectors_in(json.loads(response.read(LONGEST_ANSWER)), len(texts))
        except urllib.error.HTTPError as error:
            with error:
                said = " ".join(error.read(200).decode(errors="replace").split())
            cause = f"answered {error.code} for the model {endpoint.model}: {said or error.reason}"
            kind = _Refused if error.code in (400, 413, 422, 500) else kind
        except (OSError, http.client.HTTPException) as error:
            cause = f"cannot be reached ({getattr(error, 'reason', error)})"
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "did not answer with embeddings"
        hint = "check that it runs and has that model, and its key in keys.toml if it needs one"
        raise kind("no_model", f"{endpoint.url} {cause}", hint)

    def _headers(self) -> dict[str, str]:
        endpoint = endpoint_in(self.name)
        headers = {"Content-Type": "application/json"}
        key = endpoint.provider != "ollama" and key_of(endpoint.provider, AppDirs())
        if key and not (endpoint.is_loopback or endpoint.url.startswith("https:")):
            message = f"the key would travel to {endpoint.url} in clear"
            raise MdmemError("no_model", message, "use https, or ollama:MODEL@URL for no key")
        return headers | {"Authorization": f"Bearer {key}"} if key else headers


def _vectors_in(answer: Any, count: int) -> list[list[float]]:
    items = sorted(answer["data"], key=lambda item: item.get("index", 0))
    vectors = [list(map(float, item["embedding"])) for item in items]
    is_whole = len(vectors) == count and len(set(map(len, vectors))) == 1 and vectors[0]
    if not is_whole or not all(math.isfinite(sum(vector)) for vector in vectors):
        raise ValueError(answer)
    return vectors
