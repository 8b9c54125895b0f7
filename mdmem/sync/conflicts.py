"""What merges kept twice. Commit trailers carry the list, so every machine shows the same one."""

from dataclasses import asdict, replace
from datetime import datetime

from mdmem.errors import MdmemError, invalid
from mdmem.files.patterns import fold
from mdmem.files.state import read_if_there
from mdmem.merge.files import merge_file
from mdmem.merge.kinds import DELETE_EDIT, OVERWRITTEN, SAME_KEY, SAME_LINE, TWO_FILES, TWO_PLACES
from mdmem.notes.names import is_safe
from mdmem.results.history import Conflict, Side
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob
from mdmem.sync.history import log
from mdmem.sync.messages import Mark
from mdmem.sync.repo import Blob, Repo
from mdmem.sync.resolutions import merge_commits, merged_sides
from mdmem.sync.tree_merge import Clash, Version, common_base
from mdmem.sync.writer import Write

# An editor that overwrote something goes on saving, and that must not hide what it did.
AUTOSAVE_SECONDS = 3600


def open_conflicts(checkout: Checkout) -> list[Conflict]:
    """Return the conflicts, newest first. Only the commits since the last call are read."""
    repo = checkout.repo
    head = repo.head() if checkout.keeps_history else None
    known = checkout.load_state("conflicts")
    if head is None:
        return []
    conflicts = [Conflict(**entry) for entry in known.get("open", [])]
    if known.get("head") == head:
        return conflicts
    since = known.get("head") and repo.resolve(known["head"])
    if not since or since not in repo.merge_bases(head, since):
        since, conflicts = None, []
    pattern = f"--grep=^({messages.CONFLICT}|{messages.RESOLVED}): "
    resolved: set[tuple[str, str]] = set()
    fresh = []
    for commit in log(repo, "-E", pattern, head, *([f"^{since}"] if since else []), diffs=False):
        resolved |= {mark[:2] for mark in commit.marks(messages.RESOLVED)}
        for kind, path, detail in commit.marks(messages.CONFLICT):
            copy = detail if kind == TWO_FILES else None
            if is_safe(path) and is_safe(copy or path):
                fresh.append(Conflict(path, kind, commit.id, commit.time, copy))
    conflicts = [c for c in fresh + conflicts if (c.rev, c.path) not in resolved]
    edited = _edited_since(repo, head, conflicts)
    conflicts = [conflict for conflict in conflicts if conflict not in edited]
    checkout.save_state(
        "conflicts", {"head": head, "open": [asdict(c) for c in conflicts]}, durable=False
    )
    return conflicts


def _edited_since(repo: Repo, head: str, conflicts: list[Conflict]) -> set[Conflict]:
    """Return the conflicts whose files were edited by someone who already had the conflict."""
    edited = set()
    for rev in {conflict.rev for conflict in conflicts}:
        changed = {change.path: change for change in repo.diff(rev, head)}
        for conflict in (c for c in conflicts if c.rev == rev):
            paths = tuple(p for p in (conflict.path, conflict.copy) if p and p in changed)
            if not paths:
                continue
            later = log(
                repo, "--no-merges", "--ancestry-path", f"{rev}..{head}", paths=paths, diffs=False
            )
            if conflict.kind == OVERWRITTEN:
                later = [c for c in later if _seconds(conflict.time, c.time) > AUTOSAVE_SECONDS]
            if later or any(changed[path].new is None for path in paths):
                edited.add(conflict)
    return edited


def _seconds(first: str, second: str) -> float:
    return (datetime.fromisoformat(second) - datetime.fromisoformat(first)).total_seconds()


def _replay(repo: Repo, conflict: Conflict) -> tuple[Clash, tuple[str, str]]:
    """Return the clash as its merge met it, and the commit that each side comes from."""
    (commit,) = log(repo, "-1", conflict.rev, diffs=False)
    first, path = next(iter(commit.parents), commit.id), conflict.path
    if undone := repo.resolve(commit.trailer(messages.UNDOES) or ""):
        # Undoing a resolution lists its conflict again.
        for settled in log(repo, "-1", undone, diffs=False)[0].marks(messages.RESOLVED):
            if settled.path == path and (rev := repo.resolve(settled.word)):
                return _replay(repo, replace(conflict, rev=rev))
    if conflict.kind == OVERWRITTEN:
        stale = next(m.detail for m in commit.marks(messages.CONFLICT) if m.path == path)
        lost, saved = (repo.blobs(rev, [path]).get(path) for rev in (first, commit.id))
        if stale and stale.isalnum() and lost and saved:
            sides = Version(path, lost), Version(path, saved)
            base = Version(path, Blob(saved.mode, stale))
            return Clash(Mark(OVERWRITTEN, path), base, sides), (first, commit.id)
    else:
        second = f"{undone}^" if undone else commit.parents[-1]
        ancestor = undone or common_base(repo, first, second)
        # The settings may have changed since, so the place that won is taken for the hidden one.
        won = {path} if conflict.kind == TWO_PLACES else set()
        merge = merge_commits(repo, ancestor, first, second, won.__contains__)
        for clash in merge.clashes:
            if clash.mark[:2] == (conflict.kind, path):
                return clash, (first, second)
    hint = "see `mdmem history`, then edit the note or dismiss the entry"
    raise MdmemError("not_found", f"the two sides of {path} cannot be found", hint)


def _bytes(repo: Repo, version: Version) -> bytes:
    return read_blob(repo, version.path, version.blob.oid)


def sides_of(repo: Repo, conflict: Conflict) -> list[Side]:
    clash, commits = _replay(repo, conflict)
    sides = []
    for number, (version, rev) in enumerate(zip(clash.sides, commits, strict=True)):
        path = (version or clash.base or conflict).path
        saves = log(repo, "-1", "--no-merges", rev, paths=(path,), diffs=False)
        last = (saves or log(repo, "-1", rev, diffs=False))[0]
        data = _bytes(repo, version) if version else b"\0"
        if conflict.kind in (SAME_LINE, SAME_KEY) and (taken := merged_sides(repo, clash, number)):
            data = taken
        device = last.trailer(messages.DEVICE)
        text = None if b"\0" in data else data.decode(errors="replace")
        who = (device, device == repo.device, last.author)
        sides.append(Side(path, not version, *who, last.time, text, last.trailer(messages.AGENT)))
    return sides


def side_file(repo: Repo, conflict: Conflict, number: int) -> bytes:
    version = _replay(repo, conflict)[0].sides[number]
    return _bytes(repo, version) if version else b""


def resolution(checkout: Checkout, conflict: Conflict, side: int | None) -> list[Write]:
    """Return the writes that settle a conflict for side 0 or 1. None merges lost text back."""
    repo, path = checkout.repo, conflict.path
    if side is None and conflict.kind != OVERWRITTEN:
        hint = "take a side, edit the note, or dismiss the entry"
        raise invalid(f"both versions of {path} are already kept", hint)
    clash, _ = _replay(repo, conflict)
    current = read_if_there(checkout.root / path)
    chosen = clash.sides[side or 0]
    if chosen is None or conflict.kind == DELETE_EDIT or current is None:
        return [] if chosen else [Write(path, current, None)]
    if conflict.kind == TWO_PLACES:
        moves = [Write(path, current, None), Write(chosen.path, None, current, path)]
        return [] if chosen.path == path else moves
    if conflict.copy:
        copy = read_if_there(checkout.root / conflict.copy)
        if chosen.blob != repo.blobs(conflict.rev, [conflict.copy]).get(conflict.copy):
            return [Write(conflict.copy, copy, None)]
        if fold(path).startswith(fold(chosen.path) + "/"):
            return [Write(path, current, None)]
        return [Write(path, current, _bytes(repo, chosen)), Write(conflict.copy, copy, None)]
    if conflict.kind == OVERWRITTEN:
        base = clash.base if side is None else clash.sides[1]
        merged = merge_file(path, base and _bytes(repo, base), _bytes(repo, chosen), current)
    else:
        # Edits that arrived since the merge are carried over to the chosen version.
        alone = merged_sides(repo, clash, side) or b""
        merged = merge_file(path, merged_sides(repo, clash, None), alone, current, prefer=0)
    if not merged:
        raise MdmemError(
            "unsafe_edit", f"{path} cannot be merged", "edit it, using `conflicts show`"
        )
    return [Write(path, current, merged.data)]
