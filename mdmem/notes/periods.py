"""Spans of time as people type them: in a filter, or in the middle of a query."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from mdmem.errors import invalid
from mdmem.notes.dates import read_date, timestamp

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}
_MONTH = "(?P<month>" + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()) + r"|sept)\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?(?![\d:])"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_COUNT = r"(?P<count>\d{1,3}|an?|" + "|".join(_NUMBERS) + ")"
_UNIT = "(?P<unit>day|week|month|year)s?"


class Period(NamedTuple):
    """A span of calendar days, with both ends included."""

    first: date
    last: date


def _month(year: int, month: int) -> Period:
    year, index = divmod(year * 12 + month - 1, 12)
    first = date(year, index + 1, 1)
    return Period(first, (first + timedelta(31)).replace(day=1) - timedelta(1))


def _calendar(parts: dict[str, str], today: date) -> Period:
    """Return the year, month or day named. With no year, take the latest that has begun."""
    year = int(parts.get("year") or today.year)
    name = parts.get("month")
    if not name:
        return Period(date(year, 1, 1), date(year, 12, 31))
    month = int(name) if name.isdecimal() else [m[:3] for m in _MONTHS.split()].index(name[:3]) + 1
    first = date(year, month, int(parts.get("day") or 1))
    if first > today and not parts.get("year"):
        first = first.replace(year=year - 1)
    return Period(first, first) if parts.get("day") else _month(first.year, month)


def _count(parts: dict[str, str]) -> int:
    word = parts.get("count")
    if not word:
        return 0 if parts.get("which") == "this" else 1
    if word.isdecimal():
        return int(word)
    return _NUMBERS.index(word) + 1 if word in _NUMBERS else 1


def _units_ago(parts: dict[str, str], today: date) -> Period:
    count = _count(parts)
    unit = parts["unit"]
    if unit == "year":
        return _calendar({"year": str(today.year - count)}, today)
    if unit == "month":
        return _month(today.year, today.month - count)
    if unit == "day":
        day = today - timedelta(count)
        return Period(day, day)
    monday = today - timedelta(today.weekday() + 7 * count)
    return Period(monday, monday + timedelta(6))


def _recent(parts: dict[str, str], today: date) -> Period:
    return Period(today - timedelta(_count(parts) * _DAYS_IN[parts["unit"][0]]), today)


def _named_day(parts: dict[str, str], today: date) -> Period:
    name = parts["name"]
    if name in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(name) - 1) % 7 + 1
    else:
        back = 1 if name == "yesterday" else 0
    day = today - timedelta(back)
    return Period(day, day)


# The most exact forms come first. A bare month or year is a date only after a preposition,
# since "may" is a verb and 2048 a size.
_FORMS: list[tuple[str, Callable[[dict[str, str], date], Period]]] = [
    (rf"{_YEAR}[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?)日?|月)?(?!\d)", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
    (rf"{_MONTH} {_DAY},? ?{_YEAR}", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"(?<![\d.:]){_DAY} (?:of )?(?!may [a-z]){_MONTH}", _calendar),
    (rf"{_MONTH} {_DAY}\b", _calendar),
    (rf"(?:in|during|from|since|of|last|this) {_MONTH}", _calendar),
    (rf"(?:in|during|from|since) {_YEAR}(?![.,-]\d)", _calendar),
    (rf"^{_YEAR}$", _calendar),
    (rf"(?:last|past) {_COUNT} {_UNIT}\b", _recent),
    (rf"past {_UNIT}\b", _recent),
    (rf"{_COUNT} {_UNIT} ago\b", _units_ago),
    (r"(?P<which>this|last) (?P<unit>week|month|year)\b", _units_ago),
    (r"(?P<name>today|yesterday)\b", _named_day),
    (rf"(?:(?:on|last) |^)(?P<name>{'|'.join(_WEEKDAYS)})\b", _named_day),
]


def find_period(text: str, today: date | None = None) -> tuple[Period, str] | None:
    """Return the period that `text` names and the rest of the text, or None."""
    lowered = " ".join(text.lower().split())
    today = today or date.today()
    for pattern, read in _FORMS:
        for match in re.finditer(rf"(?<![0-9a-z_/]){pattern}", lowered):
            try:
                period = read(match.groupdict(""), today)
            except (ValueError, OverflowError):
                continue
            if match[0].startswith("since ") or lowered.endswith("since ", 0, match.start()):
                period = Period(period.first, max(today, period.last))
            return period, f"{lowered[: match.start()]} {lowered[match.end() :]}".strip()
    return None


def read_bounds(text: str, today: date | None = None) -> tuple[str, str]:
    """Return the first and last second of a typed period, as timestamps. Days are local."""
    period = read_period(text, today)
    if isinstance(period, datetime):
        return timestamp(period), timestamp(period)
    first = datetime.combine(period.first, time.min)
    last = datetime.combine(period.last, time.max)
    return timestamp(first), timestamp(last)


def read_duration(text: str) -> timedelta | None:
    """Read a duration such as `12h`, `90d`, `2w`, `6m` or `1y`."""
    if not (span := re.fullmatch(r"(\d{1,4}) ?([hdwmy])", text.strip().lower())):
        return None
    return int(span[1]) * (timedelta(hours=1) if span[2] == "h" else timedelta(_DAYS_IN[span[2]]))


def read_period(text: str, today: date | None = None) -> Period | datetime:
    """Read `7d`, `yesterday`, `last week`, a year, a month, a day or an instant."""
    typed = text.strip().lower()
    if (span := read_duration(typed)) is not None:
        if typed.endswith("h"):
            return datetime.now(UTC) - span
        days = min(span.days, 18_000)
        day = (today or date.today()) - timedelta(days)
        return Period(day, day)
    found = find_period(typed, today) or find_period(f"in {typed}", today)
    if found and not found[1]:
        return found[0]
    if (moment := read_date(text)) and 1900 <= moment.year < 2100:
        zoned = typed.isdecimal() or re.search(r":.*(z|[+-]\d\d:?\d\d)$", typed)
        return moment if zoned else moment.replace(tzinfo=None).astimezone()
    raise invalid(f"{text!r} is not a date", "write it as 2026-03-14, 2026-03, 7d or yesterday")
