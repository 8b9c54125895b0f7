"""Dates as notes and people write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

_ISO_LIKE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?!\d)(.*)")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:\d{4}|\d{6})?(?!\d)")
_WRITTEN_OUT = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = range(10**8, 10**10)
_EPOCH_MILLISECONDS = range(10**11, 10**13)


def read_date(value: object) -> datetime | None:
    """Read ISO 8601, an epoch number, or any other date that reads only one way.

    A time with no zone is taken as UTC.
    """
    text = str(value).strip().strip("[]")
    if re.fullmatch(r"\d{9,13}\.\d+", text):
        text = text.partition(".")[0]
    try:
        if text.isdecimal() and int(text) in _EPOCH_SECONDS:
            return datetime.fromtimestamp(int(text), UTC)
        if text.isdecimal() and int(text) in _EPOCH_MILLISECONDS:
            return datetime.fromtimestamp(int(text) / 1000, UTC)
        if match := _ISO_LIKE.fullmatch(text):
            year, month, day, rest = match.groups()
            moment = _with_time(f"{year}-{month:0>2}-{day:0>2}", rest)
        elif match := _YEAR_LAST.fullmatch(text):
            (day,) = _readings(match)  # Two readings, or none, are no date.
            moment = _with_time(day, match[5].replace(",", "", 1))
        elif re.fullmatch(r"\d{8}(T.*)?", text):
            moment = datetime.fromisoformat(text)
        else:
            return _written_out(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _readings(match: re.Match[str]) -> set[str]:
    """Return each day that a date with its year last can mean. With dots, the day is first."""
    first, mark, second, year = int(match[1]), match[2], int(match[3]), int(match[4])
    orders = [(second, first)]
    if mark != "." or second > 12:
        orders.append((first, second))
    days = set()
    for month, day in orders:
        with suppress(ValueError):
            days.add(date(year, month, day).isoformat())
    return days


def _with_time(day: str, rest: str) -> datetime:
    try:
        return datetime.fromisoformat(day + re.sub(r" (?=[+-]\d)", "", rest))
    except ValueError:
        return datetime.fromisoformat(day)


def _written_out(text: str) -> datetime | None:
    match = re.search(r"([A-Za-z]{3,9}\.? \d\d?\w{0,2}|\d\d?\w{0,2} [A-Za-z]{3,9}),? \d{4}", text)
    if match:
        bare = re.sub(r"(?<=\d)(st|nd|rd|th)|[,.]", "", match[0])
        for layout in _WRITTEN_OUT:
            try:
                return datetime.strptime(bare, layout).replace(tzinfo=UTC)
            except ValueError:
                continue
    return None


def date_problem(value: object) -> str | None:
    """Explain why `value`, which is written like a date, cannot be read as one."""
    text = str(value)
    if read_date(text):
        return None
    year_last = _YEAR_LAST.fullmatch(text)
    if _ISO_LIKE.fullmatch(text) or (year_last and not _readings(year_last)):
        return f"{text} is not a date"
    if re.match(r"\d\d?([-/.])\d\d?\1\d{2,4}(?!\d)", text):
        return f"{text} could be day or month first; write it as YYYY-MM-DD"
    return None


def date_in_name(name: str) -> datetime | None:
    match = _IN_NAME.search(name)
    return read_date(f"{match[1]}-{match[3]}-{match[4]}") if match else None


def timestamp(moment: datetime | float | None = None) -> str:
    """Format `moment`, or now, in the one form that mdmem writes. Such stamps sort as text."""
    if not isinstance(moment, datetime):
        moment = datetime.now(UTC) if moment is None else _EPOCH + timedelta(seconds=moment)
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
