"""Removing what this machine still has of a purged history."""

import shutil
from collections.abc import Iterable

from mdmem.sync import unversioned
from mdmem.sync.checkout import REMOTE, Checkout
from mdmem.sync.gate.fingerprints import Purged, fingerprint
from mdmem.sync.gate.leaks import as_text
from mdmem.sync.push.replay import BEFORE_REPLAY

PURGE = "purge"
_STATE = "cleanup"


def request_cleanup(checkout: Checkout, names: Iterable[str]) -> None:
    """Record that a cleanup is due, with the fingerprints of the purged paths."""
    earlier = checkout.load_state(_STATE).get("names", [])
    checkout.save_state(_STATE, {"names": sorted({*earlier, *names})})


def clean_up(checkout: Checkout) -> None:
    """Under the write lock, make the cleanup that is due, if one is."""
    if not (due := checkout.load_state(_STATE)):
        return
    purged = Purged(checkout)
    for path, file in list(unversioned.copies(checkout.location)):
        if fingerprint(path) in due["names"] or purged.spans_in(as_text(path, file.read_bytes())):
            file.unlink()
    for batch in checkout.staging.batches():
        if batch.finished and not any(batch.concurrent_edits()):
            batch.discard()
    for name in ("replaced", "losses", "arrived-losses", "conflicts", "outside-git"):
        checkout.save_state(name, {})
    shutil.rmtree(checkout.location.last_reads, ignore_errors=True)
    _prune(checkout)
    checkout.purged = True
    checkout.save_state(_STATE, {})


def _prune(checkout: Checkout) -> None:
    """Have git forget the old commits. The user's stash, other branches and tags are left alone."""
    git = checkout.git
    for name in git.text("for-each-ref", "--format=%(refname)", BEFORE_REPLAY).split():
        git.run("update-ref", "-d", name)
    own = (f"refs/heads/{checkout.repo.branch}", f"refs/remotes/{REMOTE}/")
    names = git.text("for-each-ref", "--format=%(refname)", *own).split()
    for name in ("HEAD", *names):
        git.run("reflog", "expire", "--expire=now", name, ok=(0, 255))  # 255: it has no log.
    shutil.rmtree(git.git_dir / "objects" / "info" / "commit-graphs", ignore_errors=True)
    git.run("gc", "--prune=now", "--quiet", timeout=3600)
