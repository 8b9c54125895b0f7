"""Getting past a host that refuses a push, by sending the same work without what it objects to.

Each attempt is a replay on the side. The branch moves to one only if that has helped.
"""

import re
from collections.abc import Sequence
from itertools import chain

from mdmem.git.objects import blob_id
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.gate import Version
from mdmem.sync.gate.holds import Holds, on_disk
from mdmem.sync.history import Commit
from mdmem.sync.push.replay import replace_head, replay, versions_to_send
from mdmem.sync.remote import MOST_REASON, Refused, Remote
from mdmem.sync.repo import Outrun, Repo

MOST_ATTEMPTS = 4
_ABOUT_SECRETS = re.compile(r"secret|token|credential|password|leak|sensitive|\bkeys?\b", re.I)


def named_paths(refusal: Refused, versions: set[Version]) -> set[str]:
    """Return the files that the host's words name, by path or by blob id."""
    words = refusal.reason
    return {
        path
        for path, oid in versions
        if oid in words
        or (path in words and re.search(rf"(?<![\w./-]){re.escape(path)}(?![\w/-]|\.\w)", words))
    }


def _earlier_names(repo: Repo, commits: list[Commit], paths: set[str]) -> set[str]:
    """Return what these files were called before the unpushed commits, or merges, renamed them."""
    names = set(paths)
    for commit in commits if paths else ():
        sides = (repo.diff(parent, commit.id, renames=True) for parent in commit.parents)
        changes = chain(*sides) if len(commit.parents) > 1 else commit.changes
        names |= {change.source for change in changes if change.path in names}
    return names - paths


def send_without_refused(
    checkout: Checkout, remote: Remote, theirs: str | None, commits: list[Commit], first: Refused
) -> None:
    """Leave out old versions, then the files that the host names. Raise if anything stays."""
    repo, head = checkout.repo, commits[0].id
    versions = versions_to_send(repo, commits)
    current = {(path, blob.oid) for path, blob in repo.blobs(head).items()}
    earlier = checkout.remote_state().get("refused")
    checkout.update_remote_state(refused=head)
    left_out: set[Version] = set()
    refused: dict[str, str] = {}
    refusal, needs_parts = first, False
    for _ in range(MOST_ATTEMPTS):
        named = named_paths(refusal, versions)
        is_about_content = refusal.too_large or _ABOUT_SECRETS.search(refusal.reason)
        suspects = {each for each in versions - left_out if each[0] in named or not named}
        # A merge would bring the text back from the file's earlier name.
        before = _earlier_names(repo, commits, named)
        suspects |= {each for each in versions - left_out - current if each[0] in before}
        # One refusal for no stated cause may be the host's own trouble, and must cost no history.
        if suspects - current and (named or is_about_content or earlier not in (None, head)):
            left_out |= suspects - current
        elif named and suspects:
            left_out |= suspects
            refused |= dict.fromkeys(named, refusal.reason[:MOST_REASON])
        else:
            break
        candidate = replay(repo, commits, left_out)
        if candidate in (None, theirs):
            if refused and not is_about_content:
                break  # With nothing else to send, nothing shows that these files are the cause.
        elif again := _refusal_of(remote, candidate):
            if not again.too_large or named_paths(again, versions) or not named:
                refusal = again
                continue
            needs_parts = True
        with checkout.write_lock():
            _hold(checkout, refused)
            replace_head(checkout, head, candidate, left_out)
        checkout.update_remote_state(refused=None)
        if needs_parts:
            raise Outrun("the rest must be sent in parts")
        if refused:
            raise Refused(first.reason, _held_hint(sorted(refused)))
        return
    hint = "check its rules; if it objects to some text, take that out and sync again"
    raise Refused(first.reason, hint)


def _refusal_of(remote: Remote, commit: str | None) -> Refused | None:
    assert commit
    try:
        remote.push(commit)
    except Refused as refusal:
        return refusal
    return None


def _hold(checkout: Checkout, refused: dict[str, str]) -> None:
    holds = Holds(checkout)
    for path, reason in refused.items():
        holds.refused[path] = [blob_id(on_disk(checkout, path) or b""), reason]
    holds.save()


def _held_hint(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - 1:,} more" if paths[1:] else ""
    return f"{paths[0]}{more} is held until you change it, and everything else is pushed"
