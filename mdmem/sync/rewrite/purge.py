"""Removing a file or a piece of text from all of history, here and on the remote."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mdmem.errors import MdmemError, invalid
from mdmem.git.objects import blob_id
from mdmem.notes.copies import original_of
from mdmem.notes.write import Swap
from mdmem.sync import history, messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import attributes, read_blobs, store_blob
from mdmem.sync.gate.fingerprints import SHORTEST_TEXT, Purged, fingerprint
from mdmem.sync.gate.gate import Gate, Version
from mdmem.sync.gate.holds import on_disk
from mdmem.sync.gate.leaks import encoding_of
from mdmem.sync.history import Commit
from mdmem.sync.integrate import merge_concurrent_edits
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.push.replay import BEFORE_REPLAY, versions_in
from mdmem.sync.remote import Refused, Remote
from mdmem.sync.repo import FILE, Outrun
from mdmem.sync.rewrite.cleanup import PURGE, clean_up, request_cleanup
from mdmem.sync.rewrite.dropped import MARKER
from mdmem.sync.rewrite.filter import filter_history
from mdmem.sync.rewrite.follow import follow_rewrite


@dataclass
class Plan:
    """What a purge would change in the history of `head`. With no `text`, files go whole."""

    head: str
    text: str | None
    versions: set[Version] = field(default_factory=set)
    commits: list[Commit] = field(default_factory=list)
    """Those that hold one of the versions, or have the text in their message."""

    @property
    def paths(self) -> list[str]:
        return sorted({path for path, _ in self.versions})


def plan_for_files(checkout: Checkout, paths: Collection[str]) -> Plan:
    """Plan to remove files under every name that they have had, with their conflict copies."""
    plan, commits = _start(checkout, None)
    for path in paths:
        changes = (change for _, change in history.follow(checkout.repo, path))
        plan.versions |= {(change.path, change.new.oid) for change in changes if change.new}
    names = set(plan.paths)
    everything = versions_in(commits)
    plan.versions |= {
        (p, oid) for p, oid in everything if p not in names and original_of(p) in names
    }
    plan.commits = [each for each in commits if versions_in([each]) & plan.versions]
    return plan


def plan_for_text(checkout: Checkout, text: str) -> Plan:
    if len(text.strip()) < SHORTEST_TEXT:
        hint = f"give at least {SHORTEST_TEXT} characters, such as more of its line"
        raise invalid("that text is so short that it would be purged from too much", hint)
    plan, commits = _start(checkout, text.strip())
    pattern = _pattern(text)
    versions = versions_in(commits)
    filters = attributes(checkout.repo, {path for path, _ in versions})
    # Reading a file of LFS would download it, and history holds only its address.
    readable = sorted(v for v in versions if filters.get(v[0], {}).get("filter") != "lfs")
    for version, data in zip(readable, read_blobs(checkout.repo, readable), strict=True):
        if _without_text(data, text) != data:
            plan.versions.add(version)
    plan.commits = [
        each
        for each in commits
        if versions_in([each]) & plan.versions or re.search(pattern, each.message)
    ]
    return plan


def _start(checkout: Checkout, text: str | None) -> tuple[Plan, list[Commit]]:
    head = checkout.repo.head()
    if head is None:
        raise MdmemError("no_history", "nothing is committed yet")
    return Plan(head, text), history.log(checkout.repo, head)


def _pattern(text: str) -> str:
    return r"\r?\n".join(map(re.escape, re.split(r"\r?\n", text.strip())))


def refs_that_keep(checkout: Checkout, plan: Plan, remote: Remote | None) -> list[str]:
    """Return the branches, tags and stashes that a purge leaves alone, and that may hold it."""
    contains = [f"--contains={commit.id}" for commit in plan.commits[-20:]]
    local = checkout.git.text("for-each-ref", "--format=%(refname)", *contains).split()
    own = (f"refs/heads/{checkout.repo.branch}", "refs/remotes", BEFORE_REPLAY)
    names = [name for name in local if name != own[0] and not name.startswith(own[1:])]
    return sorted({*names, *(remote.other_refs() if remote else ())})


def purge(checkout: Checkout, plan: Plan, remote: Remote | None) -> None:
    """Under the sync lock, carry a plan out. If the remote refuses, nothing has changed."""
    repo = checkout.repo
    names = [] if plan.text else list(map(fingerprint, plan.paths))
    filtered = filter_history(checkout.git, plan.head, _new_versions(checkout, plan), _subs(plan))
    title = "Purge a piece of text" if plan.text else "Purge a file"
    message = checkout.message(PURGE, title, *((messages.PURGED, name) for name in names))
    new = repo.commit([filtered], {}, message)
    if remote:
        try:
            remote.push(new, replacing=checkout.published())
        except Outrun as refusal:
            message = f"the remote moved meanwhile, or takes no forced push ({refusal.reason})"
            raise MdmemError("rejected", message, "nothing was purged; try again") from None
        except Refused as refusal:
            hint = "nothing was purged; allow forced pushes to the branch there, and try again"
            raise MdmemError("rejected", refusal.message, hint) from None
    with checkout.write_lock():
        Purged(checkout).remember(filter(None, [plan.text]))
        request_cleanup(checkout, names)
        commit_local_changes(checkout)
        follow_rewrite(checkout, new, [plan.head])
        checkout.update_remote_state(synced=new)
        merge_concurrent_edits(checkout)
        _purge_uncommitted(checkout, plan)
        commit_local_changes(checkout)
        clean_up(checkout)


def _without_text(data: bytes, text: str) -> bytes:
    """Put the marker on each line of the text, so that other machines can tell what it was."""

    def marked(match: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]+", MARKER, match[0])

    # Either way, every other byte comes through as it was.
    encoding = encoding_of(data) if len(data) % 2 == 0 else "utf-8"
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    return re.sub(_pattern(text), marked, data.decode(encoding, errors)).encode(encoding, errors)


def _new_versions(checkout: Checkout, plan: Plan) -> dict[Version, str | None]:
    if not plan.text:
        return dict.fromkeys(plan.versions)
    repo, versions = checkout.repo, sorted(plan.versions)
    return {
        (path, oid): store_blob(repo, path, _without_text(data, plan.text), FILE).oid
        for (path, oid), data in zip(versions, read_blobs(repo, versions), strict=True)
    }


def _subs(plan: Plan) -> Sequence[tuple[str, str]]:
    """Return the replacements for commit messages, which name files and may quote text."""
    if plan.text:
        return [(_pattern(plan.text), MARKER)]
    names = rf"(?<![\w./-])(?:{'|'.join(map(re.escape, plan.paths))})(?![\w/-]|\.\w)"
    return [(rf"(?m)^Mdmem-\w+: .*{names}.*\n", ""), (names, MARKER)]


def _purge_uncommitted(checkout: Checkout, plan: Plan) -> None:
    """Do the same to the files on disk that have changes that the gate held back."""
    swaps = []
    committed = checkout.repo.blobs(checkout.repo.head(), plan.paths)
    stays = {*committed, *Gate(checkout).local_among(plan.paths)}
    for path in checkout.repo.blobs(plan.head, plan.paths):
        data = on_disk(checkout, path)
        if data is None or (not plan.text and path in stays):
            continue
        wanted = _without_text(data, plan.text) if plan.text else None
        if wanted != data:
            swaps.append(Swap(path, wanted, blob_id(data), checkout.repo.head()))
    if swaps:
        checkout.staging.write(swaps, {})
        checkout.touched |= {swap.path for swap in swaps}
