"""Notes that are written often and committed seldom, such as a running session's."""

import time

from mdmem.files.state import read_if_there
from mdmem.git.objects import blob_id
from mdmem.sync.checkout import Checkout

COMMIT_EVERY_SECONDS = 1800
CAPTURE = "capture"
_RECORD = "unfinished"


def hold(checkout: Checkout, path: str, data: bytes) -> None:
    held = checkout.load_state(_RECORD)
    since = held.get(path, {}).get("since", time.time())
    held[path] = {"since": since, "blob": blob_id(data)}
    checkout.save_state(_RECORD, held, durable=False)


def release(checkout: Checkout, paths: list[str]) -> dict[str, str]:
    """Return the blob id that mdmem last gave each of them."""
    held = checkout.load_state(_RECORD)
    rest = {path: held[path] for path in held.keys() - set(paths)}
    checkout.save_state(_RECORD, rest, durable=False)
    return {path: held[path]["blob"] for path in held.keys() - rest.keys()}


def held_back(checkout: Checkout) -> dict[str, bool]:
    """Return each such note, and whether its commit is due. One that a person edited is theirs."""
    return {
        path: abs(time.time() - each["since"]) >= COMMIT_EVERY_SECONDS
        for path, each in checkout.load_state(_RECORD).items()
        if blob_id(read_if_there(checkout.root / path) or b"") == each["blob"]
    }
