"""Finding the `<private>` blocks by which people keep words out of memory."""

import re
from bisect import bisect

from mdmem.privacy.tokens import Secret

KIND = "private block"
_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"
_CODE = r"(?ms)(?P<fence>^ *(```|~~~).*?(?:^ *\2|\Z))|(?<!`)(`{1,3})(?!`)[^\n]{1,500}?\3"


def find_private_blocks(text: str, *, is_prompt: bool) -> list[Secret]:
    """Return the blocks, which may nest. A tag that is quoted as code is no tag.

    In a prompt, a block in a fence counts too, and one that is never closed runs to the end.
    """
    tags = list(re.finditer(_TAG, text))
    code = list(re.finditer(_CODE, text)) if tags else []
    starts = [each.start() for each in code]
    found, opened = [], []
    for tag in tags:
        at = bisect(starts, tag.start()) - 1
        around = code[at] if at >= 0 and tag.start() < code[at].end() else None
        if around and not (is_prompt and around["fence"]):
            continue
        if not tag[1]:
            # `PKey<Private>` is a type.
            is_type = text[tag.start() - 1 : tag.start()].isalnum() and tag[0][1] == "P"
            opened.append((tag.start(), bool(around or is_type)))
        elif opened:
            found.append(Secret(opened.pop()[0], tag.end(), KIND))
    if is_prompt:
        found += [Secret(start, len(text), KIND) for start, is_code in opened if not is_code]
    return sorted(found)
