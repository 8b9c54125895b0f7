"""Results from one team's vault, worded for a caller who stands in their own."""

from dataclasses import is_dataclass, replace
from typing import Any, TypeVar

from mdmem.config.sources import Source
from mdmem.errors import MdmemError
from mdmem.results.history import FileChange

T = TypeVar("T")
_PATHS = frozenset(
    "path paths orphans copy repaired superseded_by committed pulled conflicts waiting".split()
)
_ADVICE = frozenset(("hint", "warnings", "summary", "new_default"))


def error_for(team: Source, error: MdmemError) -> MdmemError:
    return MdmemError(error.code, error.message, team.worded(error.hint))


def labelled(team: Source, result: T) -> T:
    """Return the result with the team's prefix on its paths, and `--team` in its next steps."""

    def label(value: Any, field: str) -> Any:
        if isinstance(value, str):
            if field in _ADVICE:
                return team.worded(value)
            return team.prefix + value if field in _PATHS else value
        if field == "meta":
            return value
        if isinstance(value, FileChange) and value.source:
            value = replace(value, source=team.prefix + value.source)
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{key: label(item, key) for key, item in vars(value).items()})
        if isinstance(value, dict):
            return {key: label(item, key) for key, item in value.items()}
        if hasattr(value, "_asdict"):
            return value._replace(**label(value._asdict(), ""))
        if isinstance(value, list | tuple):
            return type(value)(label(item, field) for item in value)
        return value

    labelled_result: T = label(result, "")
    return labelled_result
