"""The names under which an import counts what it does not keep."""

from typing import NamedTuple

REASONING = "reasoning"
TOOL_CALL = "tool call"
TOOL_RESULT = "tool result"
IMAGE = "image"
FILE = "attached file"
CITATION = "citation"
SUMMARY = "summary"
REDONE = "message that was redone"
CONTEXT = "context that the client added"
DAMAGED = "damaged record"

_LONGEST_TYPE = 40
_KNOWN_TYPES = {
    **dict.fromkeys(
        ("thinking", "redacted_thinking", "reasoning", "thoughts", "reasoning_recap"), REASONING
    ),
    **dict.fromkeys(("image", "image_asset_pointer", "driveImage", "inlineImage"), IMAGE),
    **dict.fromkeys(("document", "file", "driveDocument", "inlineData", "fileData"), FILE),
    **dict.fromkeys(("summary", "compaction", "compacted"), SUMMARY),
    "tool_use": TOOL_CALL,
    "tool_result": TOOL_RESULT,
}


class Omitted(NamedTuple):
    """So many parts of a source, which belong to no note."""

    kind: str
    number: int = 1


def kind_of(what: str, given_type: object) -> str:
    """Name a part by the type that its format gives it, as in `block: token_budget`."""
    if not isinstance(given_type, str) or not given_type.strip():
        return f"{what}: no type"
    is_name = len(given_type) <= _LONGEST_TYPE and given_type.isprintable()
    return _KNOWN_TYPES.get(given_type) or f"{what}: {given_type if is_name else 'odd type'}"
