"""The geometry of the charts and of a note's graph."""

import math
from typing import Any

MOST_NODES, MOST_MONTHS = 12, 48


def around(nodes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """On an ellipse around the origin, each with the side that its label goes on."""
    shown = nodes[:MOST_NODES]
    angles = (2 * math.pi * (at + 0.5) / len(shown) for at in range(len(shown)))
    points = ((round(70 * math.sin(angle)), round(-95 * math.cos(angle))) for angle in angles)
    return [
        node | {"x": x, "y": y, "left": x < 0} for node, (x, y) in zip(shown, points, strict=True)
    ]


def months(listed: list[dict[str, Any]]) -> list[tuple[str, int]]:
    """The latest, with those in which nothing was added."""
    if not (growth := {each["month"]: each["notes"] for each in listed}):
        return []
    first, last = (
        int(month[:4]) * 12 + int(month[5:7]) - 1 for month in (min(growth), max(growth))
    )
    numbers = range(max(min(first, last - 11), last - MOST_MONTHS + 1), last + 1)
    names = (f"{number // 12:04}-{number % 12 + 1:02}" for number in numbers)
    return [(name, max((n for m, n in growth.items() if m <= name), default=0)) for name in names]
