"""Declaring an operation of `Vault`, and what can run one."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    NamedTuple,
    ParamSpec,
    Protocol,
    TypeVar,
)

if TYPE_CHECKING:
    from mdmem.access.view import VaultView
    from mdmem.config.location import VaultLocation
    from mdmem.projects.caller import Caller

P = ParamSpec("P")
R = TypeVar("R")
InTeam = Literal["never", "named", "found"]


class Operation(NamedTuple):
    function: Callable[..., Any]
    writes: bool
    """It may change the vault, so it is never repeated, and the daemon syncs after it."""
    owner_only: bool
    creates_vault: bool
    """It sets up the default vault if that is missing, unless it is a dry run."""
    needs_vault: bool
    starts_daemon: bool
    needs_whole_index: bool
    """It waits for a first index to end, and does not go by the part that is there."""
    in_team: InTeam
    """How a call comes to run on a team's vault: see `api.routing`."""


OPERATIONS: dict[str, Operation] = {}
"""Every operation by its name, which is all that the daemon needs to serve it."""


class Call(NamedTuple):
    name: str
    caller: Caller
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Runner(Protocol):
    """Runs calls: `LocalRunner` in this process, and `daemon.client.Client` through the daemon."""

    @property
    def location(self) -> VaultLocation: ...

    def run(self, call: Call) -> Any: ...

    def close(self) -> None: ...


def operation(
    *,
    writes: bool = False,
    owner_only: bool = False,
    creates_vault: bool = False,
    needs_vault: bool = True,
    starts_daemon: bool = True,
    needs_whole_index: bool = True,
    in_team: InTeam = "never",
) -> Callable[[Callable[Concatenate[VaultView, P], R]], Callable[Concatenate[Any, P], R]]:
    """Turn a function of a `VaultView` into a method of `Vault` with the same other arguments."""

    def declare(
        function: Callable[Concatenate[VaultView, P], R],
    ) -> Callable[Concatenate[Any, P], R]:
        name = function.__name__
        OPERATIONS[name] = Operation(
            *(function, writes, owner_only, creates_vault, needs_vault, starts_daemon),
            *(needs_whole_index, in_team),
        )

        @wraps(function)
        def method(vault: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
            result: R = vault.runner.run(Call(name, vault.caller, args, kwargs))
            return result

        return method

    return declare
