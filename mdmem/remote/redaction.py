"""Redacting what a call would save before it leaves this machine, by this machine's settings."""

import inspect
from collections.abc import Callable
from typing import Any

from mdmem.api.operation import OPERATIONS, Call
from mdmem.config.settings import Settings
from mdmem.privacy.redaction import Redactor

_NEW_TEXT = {"title", "text", "tags", "append", "body", "set", "summary", "next_steps", "questions"}


def redacted(call: Call, settings: Settings, known: Callable[[str], str]) -> tuple[Call, list[str]]:
    """Return the call and what was removed. `known` gives a note's text, which is its owner's."""
    operation = OPERATIONS[call.name]
    if not operation.writes:
        return call, []
    _, *names = inspect.signature(operation.function).parameters
    given: dict[str, Any] = dict(zip(names, call.args, strict=False)) | call.kwargs
    is_rewrite = given.get("body") or given.get("replace")
    redact = Redactor(settings.privacy_patterns, known=known(given["ref"]) if is_rewrite else "")
    for name in given.keys() & _NEW_TEXT:
        given[name] = redact.within(given[name])
    if replace := given.get("replace"):
        given["replace"] = (replace[0], redact(replace[1]))
    return call._replace(args=(), kwargs=given), redact.warnings
