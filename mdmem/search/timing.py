"""Lifting the notes from around a time that the query names."""

from datetime import date, timedelta

from mdmem.index.store import Store
from mdmem.notes.periods import Period

# People write about a day in the days after it, and plan it a little before.
DAYS_AFTER, DAYS_BEFORE = 30, 7
NEARBY = 0.8

LOCAL_DAY = (
    "CASE WHEN created LIKE '%T00:00:00Z' THEN date(created) ELSE date(created, 'localtime') END"
)
"""A note's day in SQL. One that gives only a date means that day in any time zone."""


def closeness(store: Store, period: Period, undated: float) -> dict[int, float]:
    """Score each note created in the period 1, falling to 0 on either side of the period.

    The score of one that is dated only by git or by its file is multiplied by `undated`.
    """
    # The margin only narrows the scan: a local day can differ from the stored one.
    first, last = period.first - timedelta(DAYS_BEFORE + 1), period.last + timedelta(DAYS_AFTER + 2)
    sql = f"SELECT id, {LOCAL_DAY}, has_own_date FROM dated WHERE created BETWEEN ? AND ?"
    found = {}
    for note, stamp, has_own_date in store.catalog.rows(sql, first.isoformat(), last.isoformat()):
        day = date.fromisoformat(stamp)
        distance = max(
            (period.first - day).days / DAYS_BEFORE, (day - period.last).days / DAYS_AFTER, 0
        )
        if distance < 1:
            near = NEARBY * (1 - distance) if distance else 1
            found[note] = near if has_own_date else near * undated
    return found
