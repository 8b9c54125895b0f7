"""What sync is holding back, and the owner's word on it."""

import hashlib
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from mdmem.access.backend import backend_of
from mdmem.access.history import require_history
from mdmem.access.owner import owners_writer
from mdmem.access.transaction import worded
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.notes.names import displayable
from mdmem.results.changes import ChangeResult
from mdmem.results.sync import HoldList
from mdmem.sync import release
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.verdicts import (
    DROPPED,
    HELD_KINDS,
    KEY_FILE,
    MASS_KINDS,
    REFUSED,
    SECRET,
    UNIGNORED,
    Verdict,
)
from mdmem.sync.health import arrived_files, as_skipped, new_default_branch
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.survey import survey
from mdmem.sync.writer import Writer

MOST_NAMED_COPIES = 5


def list_holds(view: VaultView) -> HoldList:
    checkout = backend_of(view).checkout()
    if not checkout.keeps_history:
        return HoldList([], [], [], None)
    verdicts = _verdicts(checkout)
    found, branch = as_skipped(verdicts), new_default_branch(checkout)
    return HoldList(
        held=[each for each in found if each.kind != KEY_FILE],
        arrived=arrived_files(checkout),
        key_files=[each for each in found if each.kind == KEY_FILE],
        new_default=str(branch) if branch else None,
        mark=_mark(checkout, verdicts),
    )


def _mark(checkout: Checkout, held: Mapping[str, Verdict]) -> str:
    signs: list[object] = [sorted(Holds(checkout).arrived), str(new_default_branch(checkout))]
    for path in sorted(held):
        signs.append(path)
        with suppress(OSError):
            status = (checkout.root / path).lstat()
            signs += [status.st_size, status.st_mtime_ns]
    return hashlib.sha256(repr(signs).encode()).hexdigest()[:16]


def _verdicts(checkout: Checkout) -> dict[str, Verdict]:
    """Return the verdicts that the user's word can end."""
    found = survey(checkout)
    every = (found.stuck | found.local).items()
    return {path: verdict for path, verdict in every if verdict.kind in (*HELD_KINDS, KEY_FILE)}


def allow(view: VaultView, paths: Sequence[str], if_mark: str | None = None) -> ChangeResult:
    """Commit what is held. With no path, that is a mass change, or else what a rewrite dropped."""
    with _deciding(view, if_mark) as writer:
        held = _verdicts(writer.checkout)
        chosen = _chosen(view, held, paths) or _of(held, MASS_KINDS) or _of(held, [DROPPED])
        if not chosen:
            raise _nothing_chosen(writer.checkout, held, "allow")
        release.allow(writer.checkout, chosen)
        still = _verdicts(writer.checkout)
        writer.warn({path: still[path] for path in chosen if path in still})
    return _result(view, writer, [path for path in chosen if path not in still])


def revert(
    view: VaultView,
    paths: Sequence[str],
    if_mark: str | None = None,
    *,
    removals_only: bool = False,
) -> ChangeResult:
    """Take back what is held or flagged. With no path, a mass change made here comes first."""
    with _deciding(view, if_mark) as writer:
        checkout = writer.checkout
        commit_local_changes(checkout)
        held = _of(_verdicts(checkout), (*MASS_KINDS, DROPPED, SECRET, REFUSED))
        arrived = {path: hold.verdict for path, hold in Holds(checkout).arrived.items()}
        chosen = _chosen(view, arrived | held, paths) or _of(held, MASS_KINDS) or arrived
        if not chosen and removals_only:
            raise invalid("no note was named", "pick one from `mdmem trash`")
        chosen = chosen or _of(held, [DROPPED])
        if not chosen:
            raise _nothing_chosen(checkout, held, "revert")
        refused, copies = release.revert(checkout, chosen)
        writer.warn({})
    problems = [f"{displayable(path)} stays: {error.strerror}" for path, error in refused.items()]
    if len(copies) > MOST_NAMED_COPIES:
        folder = view.location.state / "unversioned"
        problems.append(f"{len(copies):,} files lost text, and are kept for 30 days in {folder}")
    else:
        problems += [f"{displayable(path)} as it was is kept in {copies[path]}" for path in copies]
    return _result(view, writer, [path for path in chosen if path not in refused], problems)


def dismiss(view: VaultView, if_mark: str | None = None) -> ChangeResult:
    with _deciding(view, if_mark) as writer:
        paths = release.dismiss(writer.checkout)
    return _result(view, writer, paths)


@contextmanager
def _deciding(view: VaultView, if_mark: str | None) -> Iterator[Writer]:
    require_history(view)
    with owners_writer(view, "decide on what sync is holding") as writer:
        if writer.pause:
            raise writer.pause
        if if_mark and if_mark != _mark(writer.checkout, _verdicts(writer.checkout)):
            raise MdmemError("changed", "what is held has changed since it was shown", "look again")
        yield writer


def _of(held: Mapping[str, Verdict], kinds: Sequence[str]) -> dict[str, Verdict]:
    return {path: verdict for path, verdict in held.items() if verdict.kind in kinds}


def _chosen(
    view: VaultView, held: Mapping[str, Verdict], paths: Sequence[str]
) -> dict[str, Verdict]:
    """Return the verdicts on the named files, and on the mass changes in the named folders.

    A secret or a key file is chosen only by its own name.
    """
    chosen: dict[str, Verdict] = {}
    in_bulk = _of(held, (*MASS_KINDS, DROPPED, UNIGNORED))
    for typed in paths:
        if not typed:
            raise invalid("an empty path was given", "name a file or a folder, or give no path")
        name = posixpath.normpath(typed.removeprefix(f"{view.location.root.as_posix()}/"))
        found = [path for path in held if name in (displayable(path), path.removesuffix(".md"))]
        found += [path for path in in_bulk if name == "." or path.startswith(f"{name}/")]
        if not found:
            raise MdmemError("not_found", f"{typed} is not held", "`mdmem holds` lists what is")
        chosen |= {path: held[path] for path in found}
    return chosen


def _nothing_chosen(checkout: Checkout, held: Mapping[str, Verdict], verb: str) -> MdmemError:
    if verb == "allow" and Holds(checkout).arrived:
        return invalid("the change from elsewhere is applied already", "run `mdmem holds dismiss`")
    if held:
        return invalid(f"name the file to {verb}", "`mdmem holds` lists them")
    return MdmemError("not_found", "nothing is held")


def _result(
    view: VaultView, writer: Writer, paths: list[str], problems: Sequence[str] = ()
) -> ChangeResult:
    warnings = (*problems, *worded(writer.warnings, view.policy))
    return ChangeResult(tuple(sorted(map(displayable, paths))), warnings)
