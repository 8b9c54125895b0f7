"""Dates in the formats of Moment.js, which Obsidian's settings and templates use."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product

_MONTHS = (
    "January February March April May June July August September October November December"
).split()
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_TOKEN = re.compile(
    r"\[([^\]]*)\]|YYYY|YY|M{1,4}|Do|D{1,4}|d{1,4}|gggg|GGGG|ww?|WW?|Q|HH?|hh?|mm?|ss?|[AaXEe]"
)
_LOCAL_FORMATS = {
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
    "LLL": "MMMM D, YYYY h:mm A",
    "LL": "MMMM D, YYYY",
    "LTS": "h:mm:ss A",
    "LT": "h:mm A",
    "L": "MM/DD/YYYY",
    "ll": "MMM D, YYYY",
    "l": "M/D/YYYY",
}
_LOCAL = re.compile(r"\[[^\]]*\]|" + "|".join(_LOCAL_FORMATS))


def _values(moment: datetime) -> dict[str, object]:
    day, month, weekday = moment.day, _MONTHS[moment.month - 1], _DAYS[moment.weekday()]
    ending = "th" if day // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    iso = moment.isocalendar()
    # In its default locale a week starts on Sunday, and the first one has the first of January.
    saturday = moment + timedelta(6 - iso.weekday % 7)
    numbers = {
        "M": moment.month,
        "D": day,
        "W": iso.week,
        "H": moment.hour,
        "h": moment.hour % 12 or 12,
        "m": moment.minute,
        "s": moment.second,
        "w": (saturday.timetuple().tm_yday + 6) // 7,
    }
    return {
        **numbers,
        **{letter * 2: f"{number:02}" for letter, number in numbers.items()},
        "YYYY": moment.year,
        "YY": f"{moment:%y}",
        "GGGG": iso.year,
        "gggg": saturday.year,
        "MMMM": month,
        "MMM": month[:3],
        "Q": (moment.month + 2) // 3,
        "Do": f"{day}{ending}",
        "DDD": moment.timetuple().tm_yday,
        "DDDD": f"{moment:%j}",
        "dddd": weekday,
        "ddd": weekday[:3],
        "dd": weekday[:2],
        "d": iso.weekday % 7,
        "A": "PM" if moment.hour > 11 else "AM",
        "a": "pm" if moment.hour > 11 else "am",
        "E": iso.weekday,
        "e": iso.weekday % 7,
        "X": int(moment.timestamp()),
    }


def formatted(moment: datetime, pattern: str) -> str:
    """Names of months and days are English. Text in square brackets stays as it is."""
    values = _values(moment)
    return _TOKEN.sub(lambda found: str(values.get(found[0], found[1])), _spelled_out(pattern))


def _spelled_out(pattern: str) -> str:
    return _LOCAL.sub(lambda found: _LOCAL_FORMATS.get(found[0], found[0]), pattern)


def shifted(moment: datetime, count: int, unit: str) -> datetime:
    """Add days, weeks, months or years. A day that the month lacks becomes its last."""
    unit = unit.lower()
    if unit in "dw":
        return moment + timedelta(count * (7 if unit == "w" else 1))
    year, month = divmod(
        moment.year * 12 + moment.month - 1 + count * (12 if unit == "y" else 1), 12
    )
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def day_in(text: str, pattern: str) -> datetime | None:
    """Return the day that `formatted` would write as `text`, if the pattern names a day."""
    pattern = _spelled_out(pattern)
    if len(text) > 100 or not (
        year := re.search(r"(?:19|20)\d\d", text) if "YYYY" in pattern else None
    ):
        return None
    numbers = {int(each) for each in re.findall(r"(?=(\d\d))", text) + re.findall(r"\d", text)}
    months = [n for n, name in enumerate(_MONTHS, 1) if n in numbers or name[:3] in text]
    for month, day in product(months, numbers):
        with suppress(ValueError):
            if formatted(found := datetime(int(year[0]), month, day), pattern) == text:
                return found if "D" in pattern else None
    return None
