"""A quick way to tell whether anything that a view shows may have changed."""

import time
from contextlib import suppress

from mdmem.access.backend import backend_of
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.files.state import short_hash
from mdmem.results.sync import Pulse

LONGEST_SECONDS = 60


def pulse_of(view: VaultView) -> Pulse:
    location, backend = view.location, backend_of(view)
    checkout = backend.checkout()
    signs: list[object] = [backend.read(lambda store: (store.folder.name, store.version))]
    for team in backend.teams:
        with suppress(MdmemError):
            signs.append(team.read(lambda store: (store.folder.name, store.version)))
            signs.append(team.checkout().load_state("health"))
    # Some changes, such as a new attachment or a note's expiry, leave no sign that is quick to see.
    signs.append(time.time() // LONGEST_SECONDS)
    files = [checkout.git.git_dir / "logs" / "HEAD", location.dirs.config_file]
    signs.append(location.notice)
    files += [*checkout.folder.glob("health.json"), *location.state.glob("spool/*.jsonl")]
    files += [location.state / "reads.log", *location.state.glob("index-*/*/vectors.sqlite")]
    for file in files:
        with suppress(OSError):
            signs.append(file.stat().st_mtime_ns)
    return Pulse(short_hash(repr(signs).encode()))
