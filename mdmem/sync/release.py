"""Ending holds by the user's word: allowing or reverting the change. All need the write lock."""

import os
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mdmem.git.objects import blob_id
from mdmem.notes.write import Swap
from mdmem.sync import messages, unversioned
from mdmem.sync.apply import retry_withheld
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import Hold, Holds, on_disk, reversions
from mdmem.sync.gate.leaks import encoding_of
from mdmem.sync.gate.mass_changes import forget_arrivals
from mdmem.sync.gate.notice import last_verdicts, update_notice
from mdmem.sync.gate.verdicts import DROPPED, KEY_FILE, MASS_KINDS, SECRET, Verdict
from mdmem.sync.integrate import merge_concurrent_edits
from mdmem.sync.local_changes import ALLOW, REVERT, Own, commit_local_changes
from mdmem.sync.repo import EXECUTABLE, FILE, Blob


def allow_mass_changes(checkout: Checkout) -> list[str]:
    files = Holds(checkout).files.items()
    held = {path: hold.verdict for path, hold in files if hold.kind in MASS_KINDS}
    return allow(checkout, held) if held else []


def allow(checkout: Checkout, held: Mapping[str, Verdict]) -> list[str]:
    """Let these files through the gate, as far as their verdicts go. Return those committed."""
    gate = Gate(checkout)
    holds = gate.holds
    for path, verdict in held.items():
        holds.files.pop(path, None)
        holds.refused.pop(path, None)
        if entries := holds.was_ignored(path):
            # The other files of its folder stay held.
            others = last_verdicts(checkout).keys() - held.keys()
            holds.ignored |= {other for other in others if holds.was_ignored(other) & entries}
            holds.ignored -= entries
        if verdict.kind == KEY_FILE:
            holds.allowed_paths.add(path)
        if verdict.kind in (KEY_FILE, SECRET):
            leaks = gate.leaks_in(path, on_disk(checkout, path) or b"")
            holds.allowed_secrets |= {leak.fingerprint for leak in leaks}
    holds.save()
    return _commit(checkout, Own(ALLOW, None, set(held)))


class Reverted(NamedTuple):
    refused: dict[str, OSError]
    copies: dict[str, Path]
    """Where each file is kept that had text which is now in no other place."""


def revert(checkout: Checkout, paths: Collection[str]) -> Reverted:
    """Take back the held or flagged change to each file."""
    repo, gate = checkout.repo, Gate(checkout)
    holds = gate.holds
    head, withheld = repo.head(), checkout.load_state("withheld")
    committed = repo.blobs(head, paths)
    wanted = {}
    for path in paths:
        # A file that is held for what it says goes back to the version that it was made from.
        expected = withheld.get(path, {}).get("expected")
        base = Blob(FILE, expected) if expected else committed.get(path)
        whole = Hold(SECRET, time.time(), base, None)
        wanted[path] = holds.files.get(path) or holds.arrived.get(path) or whole

    copies = {}

    def swaps() -> Iterator[Swap]:
        for path, data, reverted in reversions(checkout, wanted):
            kind, _, base, found, _ = wanted[path]
            is_in_history = kind != DROPPED and found and found.oid == blob_id(data or b"")
            if data and kind == SECRET and (cleaned := _without_secrets(gate, path, data)):
                reverted = cleaned
            elif data and not is_in_history:
                copy = unversioned.keep(checkout.location, path, data)
                if not set(data.splitlines()) <= set((reverted or b"").splitlines()):
                    copies[path] = copy
            if reverted is not None or os.path.lexists(checkout.root / path):
                expected = None if data is None else blob_id(data)
                yield Swap(path, reverted, expected, head, base and base.mode == EXECUTABLE)

    batch = checkout.staging.stage(swaps(), {})
    refused = batch.run()
    batch.finish()
    checkout.touched |= set(paths)
    for path in set(paths) - refused.keys():
        for each in (holds.files, holds.arrived, holds.refused):
            each.pop(path, None)
    holds.save()
    _commit(checkout, Own(REVERT, messages.subject("Bring back", list(paths)), set(paths)))
    return Reverted(refused, copies)


def _without_secrets(gate: Gate, path: str, data: bytes) -> bytes | None:
    """Return a file with all but its secrets, if taking those out is enough to end its hold."""
    cleaned = data
    for leak in gate.leaks_in(path, data):
        cleaned = cleaned.replace(leak.text.encode(encoding_of(data)), b"")
    is_enough = cleaned != data and cleaned.strip() and not gate.leaks_in(path, cleaned)
    return cleaned if is_enough else None


def dismiss(checkout: Checkout) -> list[str]:
    """Stop saying what arrived from elsewhere, and return the files that it was said of."""
    holds = Holds(checkout)
    paths, holds.arrived = sorted(holds.arrived), {}
    holds.save()
    forget_arrivals(checkout)
    if default := checkout.remote_state().get("new_default"):
        checkout.update_remote_state(accepted_default=default, new_default=None)
    update_notice(checkout)
    return paths


def _commit(checkout: Checkout, own: Own) -> list[str]:
    committed = commit_local_changes(checkout, own)
    # A version that was pulled meanwhile can now be written, and merged with the file.
    retry_withheld(checkout)
    merge_concurrent_edits(checkout)
    return committed + commit_local_changes(checkout)
