"""Projects, and notes whose code has changed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ProjectInfo:
    name: str
    folders: tuple[str, ...]
    repos: tuple[str, ...]
    notes: int
    current: bool
    checkout: str | None
    """Where it was last worked in on this machine."""


@dataclass(frozen=True)
class StaleFile:
    """`state` is changed, moved or gone. The counts are of lines, where the old text is known."""

    file: str
    state: str
    moved_to: str | None = None
    added: int | None = None
    removed: int | None = None
    summary: str = field(init=False)

    def __post_init__(self) -> None:
        what = {"gone": "is gone", "moved": f"moved to {self.moved_to}"}.get(self.state, self.state)
        amount = "" if self.added is None else f" (+{self.added} -{self.removed} lines)"
        object.__setattr__(self, "summary", f"{self.file} {what}{amount}")

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class StaleNote:
    path: str
    title: str
    files: tuple[StaleFile, ...]
