"""Functions that read a checkout, which may be on another machine.

Such a function runs where the checkout is. On a server, calling it only looks for its answer among
those that came with the call. If some are missing, the caller is sent the questions, runs those
functions itself, and calls again.
"""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from mdmem.projects.workspace import Workspace
from mdmem.results.remote import Questions

P = ParamSpec("P")
R = TypeVar("R")
_REQUIRED: Any = object()

QUESTIONS: dict[str, Callable[..., Any]] = {}


class Unanswered(Exception):
    """A call cannot go on until its caller has answered."""


def question(
    *, placeholder: Any = _REQUIRED
) -> Callable[[Callable[Concatenate[Workspace, P], R]], Callable[Concatenate[Workspace, P], R]]:
    """Declare a function of a workspace and of plain JSON values.

    With a `placeholder`, a call goes on with that, so that it asks for much in one round.
    One with none ends the call at once, and so must be asked before anything is committed.
    """

    def declare(
        function: Callable[Concatenate[Workspace, P], R],
    ) -> Callable[Concatenate[Workspace, P], R]:
        QUESTIONS[function.__name__] = function

        @wraps(function)
        def ask(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> R:
            if not workspace.elsewhere:
                return function(workspace, *args, **kwargs)
            asked = json.dumps([function.__name__, args, kwargs], sort_keys=True)
            answer: R = _look_up(workspace.questions or Questions({}), asked, placeholder)
            return answer

        return ask

    return declare


def _look_up(questions: Questions, asked: str, placeholder: Any) -> Any:
    if asked in questions.answers:
        return questions.answers[asked]
    if placeholder is _REQUIRED:
        questions.unanswered.append(asked)
        raise Unanswered
    if not questions.is_settled:
        questions.unanswered.append(asked)
    return placeholder


def require_answers(questions: Questions | None) -> None:
    """End the call here if an answer is missing. Call it before what must not be done twice."""
    if questions and questions.unanswered:
        raise Unanswered
    if questions:
        questions.is_settled = True
