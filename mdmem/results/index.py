"""The outcome of bringing the index up to date."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mdmem.results.listing import Problem

Progress = Callable[[str, int, int], None]
"""A callback that gets the stage, such as `notes` or `vectors`, the count done, and the total."""


@dataclass
class IndexReport:
    """`embedded` counts the passages embedded by this call, and `pending` those still waiting."""

    notes: int
    passages: int
    embedded: int
    pending: int
    problems: list[Problem]
    warnings: list[str] = field(default_factory=list)
    attachments: int = 0
