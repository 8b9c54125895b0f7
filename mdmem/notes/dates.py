"""Dates as notes and people write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

_ISO_LIKE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?!\d)(.*)")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:\d{4}|\d{6})?(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d{6})[ _-]?(\d{4}|\d{6})")
_WITH_MONTH_NAME = re.compile(r"([A-Za-z]{3,9}\.? \d\d?\w{0,2}|\d\d?\w{0,2} [A-Za-z]{3,9}),? \d{4}")
_TIME = re.compile(
    r"""(?ix) [\s,T_@-]* (?:(?:[a-z]{2,9}|星期.|周.)[.,]?\s+)?  # A weekday, or "at".
    (?P<hour>\d\d?) (?: [:.h](?P<minute>\d\d) (?:[:.](?P<second>\d\d(?:\.\d+)?))? | (?=\s*[ap]) )
    \s* (?:(?P<half>[ap])\.?m\.?)?
    \s* (?:Z|UTC|GMT)? (?:(?P<zone>[+-]\d\d(?::?\d\d)?) (?:\s*(?:\(.*\)|[a-z]+))?)?"""
)
_WRITTEN_OUT = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = range(10**8, 10**10)
_EPOCH_MILLISECONDS = range(10**11, 10**13)


def read_date(value: object) -> datetime | None:
    """Read ISO 8601, an epoch number, or any other date that reads only one way.

    A time with no zone is taken as UTC. A time that cannot be read leaves the day.
    """
    text = str(value).strip().strip("[]")
    if re.fullmatch(r"\d{9,13}\.\d+", text):
        text = text.partition(".")[0]
    try:
        # As epoch milliseconds, twelve digits such as 202403051430 would all fall in 1976.
        if match := _COMPACT.fullmatch(text):
            moment = datetime.fromisoformat(f"{match[1]}T{match[2]}")
        elif text.isdecimal() and int(text) in _EPOCH_SECONDS:
            moment = datetime.fromtimestamp(int(text), UTC)
        elif text.isdecimal() and int(text) in _EPOCH_MILLISECONDS:
            moment = datetime.fromtimestamp(int(text) / 1000, UTC)
        elif re.fullmatch(r"\d{8}(T.*)?", text):
            moment = datetime.fromisoformat(text)
        elif parts := _day_and_rest(text):
            moment = _with_time(*parts) or datetime.fromisoformat(parts[0])
        else:
            return None
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _day_and_rest(text: str) -> tuple[str, str] | None:
    """Split a date into its day, as YYYY-MM-DD, and the text after that."""
    if match := _ISO_LIKE.fullmatch(text):
        year, month, day, rest = match.groups()
        return f"{year}-{month:0>2}-{day:0>2}", rest
    if match := _YEAR_LAST.fullmatch(text):
        days = _readings(match)
        return (days.pop(), match[5]) if len(days) == 1 else None
    if match := _WITH_MONTH_NAME.search(text):
        bare = re.sub(r"(?<=\d)(st|nd|rd|th)|[,.]", "", match[0])
        for layout in _WRITTEN_OUT:
            with suppress(ValueError):
                return datetime.strptime(bare, layout).date().isoformat(), text[match.end() :]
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


def _with_time(day: str, rest: str) -> datetime | None:
    """Return `day` at the time that `rest` gives, if that can be read."""
    if match := _TIME.fullmatch(" ".join(rest.split())):
        hour = int(match["hour"])
        if match["half"] and hour <= 12:
            hour = hour % 12 + (12 if match["half"] in "pP" else 0)
        minute, second = match["minute"] or "00", match["second"] or "00"
        rest = f"T{hour:02}:{minute}:{second}{match['zone'] or ''}"
    try:
        return datetime.fromisoformat(day + re.sub(r" (?=[+-]\d)", "", rest))
    except ValueError:
        return None


def date_problem(value: object) -> str | None:
    """Explain why `value`, which is written like a date, cannot be read as one, or not in full."""
    text = str(value).strip().strip("[]")
    if read_date(text):
        parts = _day_and_rest(text)
        if parts and re.search(r"\d:\d", parts[1]) and not _with_time(*parts):
            return f"only the day of {text} can be read; write its time as 17:30 or 17:30+01:00"
        return None
    year_last = _YEAR_LAST.fullmatch(text)
    if year_last and _readings(year_last):
        reason = "could be day or month first"
    elif re.match(r"\d\d?([-/.])\d\d?\1\d\d(?!\d)", text):
        reason = "has no four-digit year"
    elif re.fullmatch(r"\d{4}([-/.]\d\d?)?|(\d\d?[-/.]|[A-Za-z]{3,9}\.?,? )\d{4}", text):
        reason = "names no day"
    elif re.match(r"\d", text) or _WITH_MONTH_NAME.search(text):
        reason = "is not a date"
    else:
        return None
    return f"{text} {reason}; write it as YYYY-MM-DD"


def date_in_name(name: str) -> datetime | None:
    match = _IN_NAME.search(name)
    return read_date(f"{match[1]}-{match[3]}-{match[4]}") if match else None


def now_like(old: object) -> int | str:
    """Return the present time as digits if the date `old` is digits, and else as ISO 8601."""
    text, now = str(old), datetime.now(UTC)
    if not text.isdecimal():
        return timestamp(now)[:10] if len(text) <= len("2026-03-14") else timestamp(now)
    if len(text) == len("20260314") or _COMPACT.fullmatch(text):
        digits = f"{now:%Y%m%d%H%M%S}"[: len(text)]
    else:
        digits = str(int(now.timestamp()) * (1000 if int(text) in _EPOCH_MILLISECONDS else 1))
    return int(digits) if isinstance(old, int) else digits


def timestamp(moment: datetime | float | None = None) -> str:
    """Format `moment`, or now, in the one form that mdmem writes. Such stamps sort as text."""
    if not isinstance(moment, datetime):
        moment = datetime.now(UTC) if moment is None else _EPOCH + timedelta(seconds=moment)
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
