"""What the readers of chat exports share."""

from typing import Any

from mdmem.capture.omissions import REDONE
from mdmem.capture.transcripts import Json, Transcript
from mdmem.files.state import short_hash
from mdmem.notes.prose import code, fenced
from mdmem.transfer.incoming import Incoming


def new_chat(service: str) -> Transcript:
    return Transcript(service, has_injected_text=False)


def conversation(talk: Transcript, key: object, title: object, created: object) -> Incoming:
    key = key or short_hash(ascii([event.text for event in talk.events[:1]]).encode(), 16)
    return Incoming(
        f"{talk.agent}:{key}", str(title or ""), "conversation", talk=talk, created=created
    )


def branch(talk: Transcript, nodes: dict[Any, Json], leaf: object, parent_key: str) -> list[Json]:
    """Return the messages from the root to `leaf`, which are what the user last saw.

    The others are counted in `talk`.
    """
    path: dict[object, Json] = {}
    while leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent_key)
    talk.omitted[REDONE] += len(nodes) - len(path)
    return list(path.values())[::-1]


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def written(name: object, text: object, language: str = "") -> str:
    """Show a document that the assistant wrote beside the chat."""
    return paragraphs(f"Wrote {code(str(name or 'a document'))}:", fenced(str(text), language))


def replaced(name: object, old: object, new: object) -> str:
    """Show an edit of such a document."""
    added = fenced(str(new or ""))
    return paragraphs(
        f"In {code(str(name or 'a document'))}, {'replaced' if added else 'removed'}:",
        fenced(str(old or "")),
        added and "with:",
        added,
    )
