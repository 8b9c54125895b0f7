"""What an agent on another machine and its server tell each other about the agent's checkout."""

from typing import Any, NamedTuple


class UncommittedWork(NamedTuple):
    """The uncommitted work in a checkout."""

    commit: str | None
    files: list[str]
    changed_at: dict[str, float]
    """The time of the last change to each of those files that git tracks."""


class RemoteCheckout(NamedTuple):
    """Where such an agent stands. The paths are its machine's, and the server opens none."""

    machine: str
    folder: str
    root: str | None = None
    """The top of the repository, if it is in one."""
    main_root: str | None = None
    remote: str | None = None
    first_commit: str | None = None
    branch: str | None = None


class Questions:
    """What one call has asked about a remote checkout. See `projects.questions`."""

    def __init__(self, answers: dict[str, Any]) -> None:
        self.answers = answers
        self.unanswered: list[str] = []
        self.is_settled = False
        """The call has begun to record or write something, and so cannot be made again."""
