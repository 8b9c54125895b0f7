"""Dates as notes and people write them."""

import re
from datetime import UTC, datetime, timedelta

_ISO_LIKE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:\d{4}|\d{6})?(?!\d)")
_WRITTEN_OUT = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = range(10**8, 10**10)
_EPOCH_MILLISECONDS = range(10**11, 10**13)


def read_date(value: object) -> datetime | None:
    """ISO 8601, a month written out, or an epoch number. A time with no zone is taken as UTC."""
    text = str(value).strip().strip("[]")
    text = text.partition(".")[0] if re.fullmatch(r"\d{9,13}\.\d+", text) else text
    try:
        if text.isdecimal() and int(text) in _EPOCH_SECONDS:
            return datetime.fromtimestamp(int(text), UTC)
        if text.isdecimal() and int(text) in _EPOCH_MILLISECONDS:
            return datetime.fromtimestamp(int(text) / 1000, UTC)
        if match := _ISO_LIKE.fullmatch(text):
            year, month, day, rest = match.groups()
            moment = _with_time(f"{year}-{month:0>2}-{day:0>2}", rest)
        elif re.fullmatch(r"\d{8}(T.*)?", text):
            moment = datetime.fromisoformat(text)
        else:
            return _written_out(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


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
    """Why `value`, which is written like a date, cannot be read as one."""
    text = str(value)
    if _ISO_LIKE.fullmatch(text) and not read_date(text):
        return f"{text} is not a date"
    if re.match(r"\d\d?([-/.])\d\d?\1\d{2,4}(?!\d)", text):
        return f"{text} could be day or month first; write it as YYYY-MM-DD"
    return None


def date_in_name(name: str) -> datetime | None:
    match = _IN_NAME.search(name)
    return read_date(f"{match[1]}-{match[3]}-{match[4]}") if match else None


def timestamp(moment: datetime | float | None = None) -> str:
    """`moment`, or now, in the one form that mdmem writes. Such stamps sort as text."""
    if not isinstance(moment, datetime):
        moment = datetime.now(UTC) if moment is None else _EPOCH + timedelta(seconds=moment)
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
