"""The one way around an agent's policy. import-linter names the modules that may use it."""

import copy

from mdmem.access.policy import OwnerPolicy
from mdmem.access.view import VaultView


def unrestricted(view: VaultView) -> VaultView:
    """Return a view that sees and changes everything, and records its writes as `view` does.

    Link repair must reach hidden notes, and capture must go on with a session's note that its
    owner has hidden. Nothing that is read through it may reach the caller.
    """
    everything = copy.copy(view)
    everything.policy = OwnerPolicy()
    return everything
