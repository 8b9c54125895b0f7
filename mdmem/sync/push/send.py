"""Pushing screened commits. A refusal is never a dead end."""

from mdmem.sync.checkout import Checkout
from mdmem.sync.history import Commit
from mdmem.sync.push.parts import send_in_parts
from mdmem.sync.push.protected import is_in_review, push_for_review
from mdmem.sync.push.refusals import named_paths, send_without_refused
from mdmem.sync.push.replay import versions_in
from mdmem.sync.push.screen import screen
from mdmem.sync.remote import Refused, Remote


def send(checkout: Checkout, remote: Remote, theirs: str | None, commits: list[Commit]) -> None:
    """Push `commits`, the newest of which is first, to a remote whose head is `theirs`."""
    is_team = checkout.location.source.is_team
    if is_team and is_in_review(checkout, commits):
        return
    try:
        remote.push(commits[0].id)
    except Refused as refusal:
        if is_team and theirs and push_for_review(checkout, remote, commits[0].id):
            return
        _recover(checkout, remote, theirs, commits, refusal)
    checkout.update_remote_state(refused=None, review=None)


def _recover(
    checkout: Checkout, remote: Remote, theirs: str | None, commits: list[Commit], refusal: Refused
) -> None:
    if refusal.too_large and not named_paths(refusal, versions_in(commits)):
        try:
            send_in_parts(checkout, remote, theirs, commits)
            return
        except Refused as again:
            refusal, theirs = again, checkout.published()
        with checkout.write_lock():
            commits = screen(checkout, theirs)
    send_without_refused(checkout, remote, theirs, commits, refusal)
