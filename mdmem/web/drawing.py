"""The geometry of the charts and of a note's graph."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mdmem.results.links import Neighbour
from mdmem.results.stats import Month

MOST_NODES = 12
LEAST_MONTHS = 12
MOST_MONTHS = 48


class Node(NamedTuple):
    path: str
    title: str
    x: int
    y: int

    @property
    def left(self) -> bool:
        """Say whether its label goes on the left."""
        return self.x < 0


def around(neighbours: Sequence[Neighbour]) -> list[Node]:
    """Place the first few neighbours on an ellipse around the origin."""
    shown = neighbours[:MOST_NODES]
    nodes = []
    for position, each in enumerate(shown):
        angle = 2 * math.pi * (position + 0.5) / len(shown)
        x = round(70 * math.sin(angle))
        y = round(-95 * math.cos(angle))
        nodes.append(Node(each.path, each.title, x, y))
    return nodes


def _month_number(month: str) -> int:
    return int(month[:4]) * 12 + int(month[5:7]) - 1


def months(growth: Sequence[Month]) -> list[Month]:
    """Return the latest months, including those in which nothing was added."""
    if not growth:
        return []
    first = _month_number(min(each.month for each in growth))
    last = _month_number(max(each.month for each in growth))
    count = min(max(last - first + 1, LEAST_MONTHS), MOST_MONTHS)
    filled = []
    for number in range(last - count + 1, last + 1):
        name = f"{number // 12:04}-{number % 12 + 1:02}"
        notes = max((each.notes for each in growth if each.month <= name), default=0)
        filled.append(Month(name, notes))
    return filled
