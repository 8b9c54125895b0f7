"""Getting a shared note to its team, or taking it back if the team's remote will not have it."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mdmem.access.backend import Backend, backend_of
from mdmem.access.source_views import TeamView
from mdmem.errors import MdmemError
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import run_locked_cycle
from mdmem.sync.history import log
from mdmem.sync.push.protected import waiting_on_branch
from mdmem.sync.push.replay import replay, versions_in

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


def deliver(team: TeamView, commit: Callable[[], None]) -> Delivery:
    """Pull, have `commit` write to the team's vault, and push that."""
    team.policy.require_owner("share a note")
    team.require_writable()
    backend = backend_of(team)
    checkout = backend.checkout()
    with checkout.sync_lock():
        delay = _cycle(backend)
        before = checkout.repo.head()
        commit()
        after = checkout.repo.head()
        try:
            delay = delay if delay and delay.code == "offline" else _cycle(backend)
        except MdmemError as error:
            _take_back(checkout, before, after)
            backend.index_written(checkout)
            raise MdmemError(
                error.code, f"nothing was shared: {error.message}", error.hint
            ) from None
    if waiting := waiting_on_branch(checkout):
        return Delivery(checkout.remote_state()["proposal"][0], str(waiting))
    return Delivery(warning=f"the team gets it later, as {delay.message}" if delay else None)


def _take_back(checkout: Checkout, before: str | None, after: str | None) -> None:
    """Leave no commit that a later sync could push."""
    repo = checkout.repo
    with checkout.write_lock():
        head, pushed = repo.head(), checkout.published()
        if not (head and after and pushed) or before == after:
            return
        shared = versions_in([c for c in log(repo, after, f"^{before}") if c.op == "share"])
        unpushed = log(repo, head, f"^{pushed}")
        check_out(checkout, head, (replay(repo, unpushed, shared) if unpushed else head) or pushed)
        # The host's refusal may have left them on the disk, held.
        for path, _ in shared:
            if path not in repo.blobs(repo.head(), [path]):
                with suppress(FileNotFoundError):
                    (checkout.root / path).unlink()
                checkout.touched.add(path)
    with suppress(MdmemError):
        run_locked_cycle(checkout)  # So that `status` no longer reports the refusal.
