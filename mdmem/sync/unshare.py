"""Taking back a share that the team's main branch does not have, so that it is never sent."""

import posixpath

from mdmem.sync import messages
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.history import log
from mdmem.sync.push.replay import replay, versions_in


def drop_unsent(checkout: Checkout, pair: str) -> list[str] | None:
    """Under both locks, drop the commits of that pair, and return the paths that went.

    Return None if they have been pushed, or their files have changed since: that takes an undo.
    """
    repo, head, pushed = checkout.repo, checkout.repo.head(), checkout.published()
    if not head or not pushed:
        return None
    unpushed = log(repo, head, f"^{pushed}")
    own = [commit for commit in unpushed if commit.trailer(messages.PAIR) == pair]
    dropped = versions_in([commit for commit in own if commit.op == "share"])
    paths = {path for path, _ in dropped}
    others = {change.path for c in unpushed if c not in own for change in c.changes}
    if not own or paths & others:
        return None
    staying = repo.blobs(head).keys() - paths
    for path, oid in versions_in([commit for commit in own if commit.op == "found"]):
        folder = posixpath.dirname(path) + "/"
        if not any(each != path and each.startswith(folder) for each in staying):
            dropped.add((path, oid))
    changes = check_out(checkout, head, replay(repo, unpushed, dropped) or pushed)
    return [change.path for change in changes]
