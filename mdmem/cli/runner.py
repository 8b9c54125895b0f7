"""What the command line adds to each call that it sends to the daemon."""

from collections.abc import Callable
from typing import Any

from mdmem.api.operation import OPERATIONS, Call, Runner
from mdmem.api.vault import Vault
from mdmem.cli.output import warn
from mdmem.config.location import VaultLocation


class CommandRunner:
    """This `Runner` completes refs, and warns of a vault that is missing or was just created."""

    def __init__(self, runner: Runner, complete: Callable[[str], str]) -> None:
        self._runner = runner
        self._complete = complete

    @property
    def location(self) -> VaultLocation:
        return self._runner.location

    def close(self) -> None:
        self._runner.close()

    def run(self, call: Call) -> Any:
        root = self.location.root
        had_vault = root.is_dir()
        result = self._runner.run(self._with_completed_refs(call))
        if not had_vault and root.is_dir():
            warn(f"created the vault {root}, with no remote; see `mdmem init --help`")
        elif not had_vault and call.name == Vault.search.__name__:
            warn("there is no vault yet; `mdmem init PATH` makes one, or adopts your notes")
        return result

    def _with_completed_refs(self, call: Call) -> Call:
        # The first parameter is the view, which a call does not hold.
        names = OPERATIONS[call.name].function.__code__.co_varnames[1:]
        args = tuple(map(self._completed, names, call.args))
        kwargs = {name: self._completed(name, value) for name, value in call.kwargs.items()}
        return call._replace(args=args, kwargs=kwargs)

    def _completed(self, name: str, value: Any) -> Any:
        if name not in ("ref", "refs") or not value:
            return value
        if isinstance(value, str):
            return self._complete(value)
        return [self._complete(ref) for ref in value]
