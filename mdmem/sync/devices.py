"""Giving this machine a name of its own when another turns out to share it, as a copy does."""

from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.history import log

_STATE = "devices"


def part_from_namesake(checkout: Checkout, theirs: str) -> None:
    """Before `theirs` is merged, take a new name if it has commits in this one's."""
    repo, head = checkout.repo, checkout.repo.head()
    pattern = f"--grep=^{messages.DEVICE}: {repo.device}$"
    if log(repo, "-1", pattern, theirs, *([f"^{head}"] if head else []), diffs=False):
        if head:
            checkout.save_state(_STATE, checkout.load_state(_STATE) | {repo.device: head})
        checkout.location.take_new_device()
        repo.device = checkout.location.device


def earlier_names(checkout: Checkout) -> dict[str, str]:
    """Return each name that this machine gave up, with the newest commit that it had by then."""
    return checkout.load_state(_STATE)
