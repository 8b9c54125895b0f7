"""Getting a shared note to its team, or taking it back if the team's remote will not have it."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from mdmem.access.backend import Backend, backend_of
from mdmem.access.source_views import TeamView
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import run_locked_cycle
from mdmem.sync.push.protected import open_review, waiting_on_branch
from mdmem.sync.unshare import drop_unsent

# After one of these, a later sync pushes it.
_PASSING = ("offline", "outrun")


class Delivery(NamedTuple):
    branch: str | None = None
    warning: str | None = None


def sharer_of(team: TeamView) -> str:
    """Return the user's name, as their commits to the team have it."""
    return backend_of(team).checkout().repo.person


def _cycle(backend: Backend) -> MdmemError | None:
    checkout = backend.checkout()
    try:
        run_locked_cycle(checkout, env=backend.git_env)
    except MdmemError as error:
        if error.code not in _PASSING:
            raise
        return error
    finally:
        backend.index_written(checkout)
    return None


def deliver(team: TeamView, pair: str, commit: Callable[[], Mapping[str, bytes]]) -> Delivery:
    """Pull, have `commit` write to the team's vault and return those files, and push them."""
    team.policy.require_owner("share a note")
    team.require_writable()
    backend = backend_of(team)
    checkout = backend.checkout()
    with checkout.sync_lock():
        files: Mapping[str, bytes] = {}
        try:
            delay = _cycle(backend)
            files = commit()
            _require_committed(checkout, files)
            delay = delay if delay and delay.code == "offline" else _cycle(backend)
        except MdmemError as error:
            _take_back(backend, pair, files)
            message = f"nothing was shared: {error.message}"
            raise MdmemError(error.code, message, team.source.worded(error.hint)) from None
    if review := open_review(checkout):
        return Delivery(review.branch, str(waiting_on_branch(checkout)))
    return Delivery(warning=f"the team gets it later, as {delay.message}" if delay else None)


def _require_committed(checkout: Checkout, paths: Collection[str]) -> None:
    if pause := checkout.pause():
        raise pause
    if missing := sorted(set(paths) - checkout.repo.blobs(checkout.repo.head(), paths).keys()):
        message = f"the team's vault does not sync {missing[0]}"
        raise MdmemError("held", message, "see its .gitignore and its sync.local")


def _take_back(backend: Backend, pair: str, files: Mapping[str, bytes]) -> None:
    """Leave no commit that a later sync could push, and no file that it could commit."""
    checkout = backend.checkout()
    with checkout.write_lock():
        drop_unsent(checkout, pair)
        committed = checkout.repo.blobs(checkout.repo.head(), files) if files else {}
        for path, data in files.items():
            if path not in committed and read_if_there(checkout.root / path) == data:
                (checkout.root / path).unlink()
                checkout.touched.add(path)
    backend.index_written(checkout)
    if files:
        with suppress(MdmemError):
            _cycle(backend)  # So that `status` no longer reports the refusal.
