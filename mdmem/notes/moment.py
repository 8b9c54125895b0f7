"""Dates in the formats of Moment.js, which Obsidian's settings and templates use."""

import re
from datetime import datetime, timedelta

_MONTHS = (
    "January February March April May June July August September October November December"
).split()
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_TOKEN = re.compile(
    r"\[([^\]]*)\]|YYYY|YY|M{1,4}|Do|D{1,4}|d{1,4}|gggg|GGGG|ww?|WW?|Q|E|HH?|hh?|mm?|ss?|[AaX]"
)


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
        "X": int(moment.timestamp()),
    }


def formatted(moment: datetime, pattern: str) -> str:
    """Names of months and days are English. Text in square brackets stays as it is."""
    values = _values(moment)
    return _TOKEN.sub(lambda found: str(values.get(found[0], found[1])), pattern)
