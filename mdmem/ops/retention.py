"""Forgetting: notes that were given an end, and agents' notes that fade when nobody reads them."""

from collections.abc import Container, Mapping
from datetime import UTC, date, datetime, timedelta

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.usage import Use, usage, use_key
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.periods import read_duration
from mdmem.ops.remove import removal
from mdmem.results.changes import Sweep, SweptNote

LIFE_IN_DAYS = {"log": 90, "session": 90, "pattern": 365}
"""Every other type, facts and decisions among them, never decays."""
EXTENSION_PER_READ, LONGEST_EXTENSION = 0.25, 2.0
LONGEST_TTL = timedelta(days=100 * 365)


def deadline(ttl: str) -> str:
    if (span := read_duration(ttl)) is None or span > LONGEST_TTL:
        raise invalid(
            f"{ttl!r} is not a time to live",
            "write it as 12h, 90d, 2w, 6m or 1y, or unset forget_after",
        )
    return timestamp(datetime.now(UTC) + span)


def decayed(notes: Snapshot, uses: Mapping[str, Use], today: date) -> set[int]:
    """Return the agents' notes that have gone unread for too long. Each read lengthens a life."""
    written, entries = notes.written(), notes.entries()
    found = set()
    for key, metadata in notes.metadata().items():
        entry = entries[key]
        life = LIFE_IN_DAYS.get(entry.type.lower())
        if not life or not metadata.agent or metadata.pinned:
            continue
        use = uses.get(use_key(entry.id, entry.path), Use())
        last = read_date(max(written[key], use.last))
        extension = min(use.reads * EXTENSION_PER_READ, LONGEST_EXTENSION)
        if last and (today - last.date()).days > life * (1 + extension):
            found.add(key)
    return found


def _due(view: VaultView, notes: Snapshot) -> list[SweptNote]:
    lifecycle, entries = notes.lifecycle, notes.entries()
    faded = decayed(notes, usage(view.location), datetime.now(UTC).date())
    reasons = dict.fromkeys(faded, "decayed") | dict.fromkeys(lifecycle.expired, "expired")
    reasons = {
        key: reason
        for key, reason in reasons.items()
        if key not in lifecycle.out_of_scope and notes.metadata_of(key).repos is None
    }
    # What was derived from a session goes when that expires. It keeps one that has only decayed.
    derived = {k: s for k, s in notes.derived_from(set(reasons)).items() if k not in reasons}
    for key, sessions in derived.items():
        if notes.metadata_of(key).pinned or not sessions <= lifecycle.expired:
            for session in sessions:
                reasons.pop(session, None)
    reasons |= {key: "derived" for key, sessions in derived.items() if sessions <= reasons.keys()}
    # With its successor gone, an outdated note would be current again.
    for old, newer in lifecycle.successors.items():
        if old not in reasons:
            for key in newer:
                reasons.pop(key, None)
    due = (SweptNote(entries[key].path, entries[key].title, why) for key, why in reasons.items())
    return sorted(due, key=lambda each: each.path)


def sweep(view: VaultView, only: Container[str] | None, *, apply: bool) -> Sweep:
    """List what is due, or remove it in one commit. The preview and the removal are one plan."""
    if not apply:
        due, _, warnings = _plan(view, only)
        return Sweep(due, applied=False, warnings=tuple(warnings))
    with view.transaction() as transaction:
        view.catch_up()  # A note pinned a moment ago must not be swept.
        due, changes, warnings = _plan(view, only)
        if changes:
            transaction.commit("sweep", changes)
    return Sweep(due, applied=True, warnings=(*warnings, *transaction.warnings))


def _plan(
    view: VaultView, only: Container[str] | None
) -> tuple[tuple[SweptNote, ...], list[Change], list[str]]:
    """Return what is due and may be removed, the removals, and why each of the rest stays."""
    due = view.read(lambda notes: _due(view, notes))
    due = [each for each in due if only is None or each.path in only]
    leaving = {each.path for each in due}
    swept, changes, warnings = [], [], []
    for each in due:
        try:
            changes.append(view.check(removal(view, each.path), leaving))
        except MdmemError as error:
            warnings.append(f"{each.path} is not swept: {error}")
        else:
            swept.append(each)
    return tuple(swept), changes, warnings
