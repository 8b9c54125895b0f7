"""JSON arrays, an item at a time. C streaming parsers refuse the half emoji that chats hold."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from mdmem.errors import invalid, over_limit

CHUNK = 1 << 20
_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)


def as_text(stream: IO[bytes]) -> IO[str]:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding)


def items(stream: IO[str], start: str, most: int) -> Iterator[Any]:
    """Yield the items of a JSON array.

    `start` is what has been read after the opening bracket, and `most` bounds an item's size.
    """
    text = start
    at = 0
    count = 0
    while True:
        at = _GAP.match(text, at).end()  # type: ignore[union-attr]
        if text[at : at + 1] == "]":
            return
        try:
            item, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            if len(text) - at > most:
                raise over_limit(
                    f"entry {count + 1:,} is damaged or", "limits.document", most
                ) from None
            if not (more := stream.read(max(CHUNK, len(text) - at))):
                message = f"it is cut short or damaged in entry {count + 1:,}"
                raise invalid(message, "download or export it again") from None
            text = text[at:] + more
            at = 0
        else:
            count += 1
            yield item
