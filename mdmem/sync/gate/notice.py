"""The gate's latest verdicts, and the one line about them that commands, briefings and pages show.

The line has counts only, since agents read it too.
"""

from collections.abc import Collection, Mapping

from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.verdicts import HELD_KINDS, LOCAL, Verdict
from mdmem.text import counted

_STATE = "verdicts"


def last_verdicts(checkout: Checkout) -> dict[str, Verdict]:
    return {path: Verdict(*stored) for path, stored in checkout.load_state(_STATE).items()}


def record_verdicts(
    checkout: Checkout, verdicts: Mapping[str, Verdict], judged: Collection[str] | None = None
) -> None:
    """Replace the verdicts of the `judged` paths, or of all, and bring the notice up to date."""
    earlier = {} if judged is None else last_verdicts(checkout)
    kept = {path: verdict for path, verdict in earlier.items() if path not in (judged or ())}
    every = {**kept, **verdicts}.items()
    stored = {path: list(verdict) for path, verdict in every if verdict.kind != LOCAL}
    checkout.save_state(_STATE, stored, durable=False)
    update_notice(checkout)


def update_notice(checkout: Checkout) -> None:
    held = sum(verdict.kind in HELD_KINDS for verdict in last_verdicts(checkout).values())
    arrived = len(Holds(checkout).arrived)
    parts = []
    if held:
        parts.append(f"sync is holding back {counted(held, 'file')}")
    if arrived:
        parts.append(f"a change from elsewhere removed or rolled back {counted(arrived, 'file')}")
    if checkout.remote_state().get("new_default"):
        parts.append("the remote has a new default branch")
    checkout.location.save_notice(f"{', and '.join(parts)}; see `mdmem holds`" if parts else "")
