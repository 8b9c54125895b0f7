"""Looking at what is uncommitted in a checkout."""

import os
from contextlib import suppress

from mdmem.git.repository import Repository
from mdmem.results.remote import UncommittedWork


def uncommitted_in(repository: Repository) -> UncommittedWork:
    files = repository.uncommitted()
    changed_at = {}
    if files:
        tracked = os.fsdecode(repository.ask("diff", "--name-only", "-z", "--no-ext-diff", "HEAD"))
        for name in sorted(set(tracked.split("\0")).intersection(files)):
            with suppress(OSError):
                changed_at[name] = (repository.root / name).stat().st_mtime
    commit = repository.ask("rev-parse", "--short=10", "HEAD").decode().strip()
    return UncommittedWork(commit or None, files, changed_at)
