"""What fixed a failure: all that was edited or run before the same command next succeeded."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mdmem.capture.events import COMMAND, EDIT, Event
from mdmem.recall.failures import telling_lines

# After so many other tool calls, a success says little about what was done for it.
MOST_STEPS = 60


class Fix(NamedTuple):
    command: str
    errors: list[str]
    edited: list[str]
    ran: list[str]


def errors_of(run: Event) -> list[str]:
    """Return the telling lines of a run that failed, and none for one that succeeded."""
    # A pipe ends with the status of its last command, such as `tail`.
    if run.failed is False and not re.search(r"[|;]", run.text):
        return []
    return telling_lines(run.output, has_failed=bool(run.failed))


def _words(command: str) -> frozenset[str]:
    """Return what a command runs, without its options, variables, pipes and change of folder."""
    main = re.sub(r"^\s*cd \S+ *(?:&&|;)|\d?>&?\s?\S+|(?<!\|)\|(?!\|).*", "", command, flags=re.S)
    return frozenset(word for word in main.split() if not re.match(r"-|[A-Z_]+=", word))


def _is_same_job(failure: Event, success: Event) -> bool:
    """Say whether the success ran all that had failed, or what the failure's message advised."""
    failed, passed = _words(failure.text), _words(success.text)
    was_advised = failed < passed and success.text.strip() in failure.output
    program = success.text.split()[0] in failure.text.split()
    return was_advised or passed == failed or (program and bool(passed) and passed < failed)


def fixes_in(tools: Iterable[Event]) -> Iterator[tuple[Event, Fix]]:
    """Yield each fix among a session's tool calls, with the successful run that proves it."""
    # Each failure that is not yet fixed, its errors, and the calls since it was last seen.
    waiting: dict[tuple[str, ...], tuple[Event, list[Event]]] = {}
    for event in tools:
        if event.action == COMMAND and not event.text.strip():  # It was private.
            continue
        errors = errors_of(event) if event.action == COMMAND else []
        has_passed = event.action == COMMAND and not errors and not event.failed
        for known, (failure, since) in list(waiting.items()):
            if has_passed and _is_same_job(failure, event):
                del waiting[known]
                if fix := _fix(failure, list(known), since, event):
                    yield event, fix
            elif len(since) >= MOST_STEPS:
                del waiting[known]
            elif event.action == EDIT or has_passed:
                since.append(event)
        if errors:
            waiting.setdefault(tuple(errors), (event, []))


def _fix(failure: Event, errors: list[str], since: list[Event], success: Event) -> Fix | None:
    """Return None if nothing was done in between: the failure came and went by itself."""
    edited = [file for each in since if each.action == EDIT for file in each.files]
    ran = [each.text for each in since if each.action == COMMAND]
    if success.text != failure.text and not (edited or ran):
        ran.append(success.text)
    if not (edited or ran):
        return None
    return Fix(failure.text, errors, list(dict.fromkeys(edited)), list(dict.fromkeys(ran)))
