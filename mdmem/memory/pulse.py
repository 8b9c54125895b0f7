"""A quick way to tell whether anything that a view shows may have changed."""

import time
from contextlib import suppress
from dataclasses import dataclass

from mdmem.base.home import short_hash
from mdmem.memory.context import Context
from mdmem.sync.checkout import Checkout

LONGEST_SECONDS = 60


@dataclass(frozen=True)
class Pulse:
    mark: str


def pulse_of(context: Context) -> Pulse:
    place, checkout = context.place, Checkout(context.place, context.settings)
    signs: list[object] = [context.read(lambda store: (store.folder.name, store.version))]
    # Some changes, such as a new attachment or a note's expiry, leave no sign that is quick to see.
    signs.append(time.time() // LONGEST_SECONDS)
    files = [checkout.git.git_dir / "logs" / "HEAD", place.home.config_file]
    files += [*checkout.folder.glob("health.json"), *place.state.glob("spool/*.jsonl")]
    files += [place.state / "reads.log", *place.state.glob("index-*/*/vectors.sqlite")]
    for file in files:
        with suppress(OSError):
            signs.append(file.stat().st_mtime_ns)
    return Pulse(short_hash(repr(signs).encode()))
