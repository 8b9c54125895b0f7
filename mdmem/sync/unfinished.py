"""Notes that are written often and committed seldom, such as a running session's."""

import time

from mdmem.notes.write import blob_id, read_if_there
from mdmem.sync.checkout import Checkout

COMMIT_EVERY_SECONDS = 1800
CAPTURE = "capture"
_RECORD = "unfinished"


def hold(checkout: Checkout, path: str, data: bytes) -> None:
    held = checkout.recall(_RECORD)
    since = held.get(path, {}).get("since", time.time())
    held[path] = {"since": since, "blob": blob_id(data)}
    checkout.remember(_RECORD, held, durable=False)


def release(checkout: Checkout, paths: list[str]) -> dict[str, str]:
    """Returns the blob id that mdmem last gave each of them."""
    held = checkout.recall(_RECORD)
    rest = {path: held[path] for path in held.keys() - set(paths)}
    checkout.remember(_RECORD, rest, durable=False)
    return {path: held[path]["blob"] for path in held.keys() - rest.keys()}


def held_back(checkout: Checkout) -> dict[str, bool]:
    """Each such note, and whether its commit is due. One that a person has edited is theirs."""
    return {
        path: abs(time.time() - each["since"]) >= COMMIT_EVERY_SECONDS
        for path, each in checkout.recall(_RECORD).items()
        if blob_id(read_if_there(checkout.root / path) or b"") == each["blob"]
    }
