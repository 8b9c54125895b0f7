"""The protections that came and went in commits which this machine did not see one by one.

A machine that joins, or was away, must be as safe from an emptied settings file as the others.
"""

from collections.abc import Mapping
from typing import Any

from mdmem.config.protections import Patterns, keep_protections, seen_protections
from mdmem.config.settings import VAULT_CONFIG, protections_in, shared_layer
from mdmem.errors import MdmemError
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob
from mdmem.sync.gate.excludes import write_excludes
from mdmem.sync.history import log
from mdmem.sync.repo import Blob, Repo

Protection = tuple[str, str]
"""A setting's name, and one of its patterns."""


def keep_lost_protections(checkout: Checkout, newest: str, known: str | None = None) -> None:
    """Keep those that were added after `known`, and removed again other than by `config`."""
    repo = checkout.repo
    commits = log(repo, newest, *([f"^{known}"] if known else []), paths=(VAULT_CONFIG,))
    added: set[Protection] = set()
    for commit in reversed(commits):
        for change in (each for each in commit.changes if each.path == VAULT_CONFIG):
            old, new = _protections(repo, change.old), _protections(repo, change.new)
            added |= new - old
            if commit.op == "config":
                added -= old - new
    if not added:
        return
    present = _protections(repo, repo.blobs(newest, [VAULT_CONFIG]).get(VAULT_CONFIG))
    lost: Patterns = {}
    for key, pattern in sorted(added - present):
        lost[key] = (*lost.get(key, ()), pattern)
    if lost:
        state = checkout.location.state
        keep_protections(state, seen_protections(state), lost)
        adopt_protections(checkout, lost)


def adopt_protections(checkout: Checkout, values: Mapping[str, Any]) -> None:
    """Have the rest of this sync go by these values too."""
    own = checkout.settings
    checkout.settings = own.but(
        sync_local=values.get("sync.local", ()) + own.sync_local,
        agents_hide=values.get("agents.hide", ()) + own.agents_hide,
    )
    write_excludes(checkout.repo, checkout.settings)


def _protections(repo: Repo, blob: Blob | None) -> set[Protection]:
    if not blob or not blob.is_file:
        return set()
    try:
        values = shared_layer(read_blob(repo, VAULT_CONFIG, blob.oid))[0]
    except MdmemError:
        return set()  # What it had before is then taken as removed by accident, and so is kept.
    return {(key, each) for key, patterns in protections_in(values).items() for each in patterns}
