"""Addresses of pages, and marked words."""

import re
from urllib.parse import quote, urlencode

from markupsafe import Markup, escape

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg", ".bmp")
AUDIO = (".mp3", ".m4a", ".wav", ".ogg", ".flac")
VIDEO = (".mp4", ".mov", ".webm")


def address(page: str, path: str = "", **query: object) -> str:
    url = f"/{page}"
    if path or page == "browse":
        url += f"/{quote(path)}"
    given = urlencode({key: value for key, value in query.items() if value})
    if given:
        url += f"?{given}"
    return url


def marked(text: str, query: str) -> Markup:
    """Put the words that start like those of the query in `<mark>`."""
    words = re.findall(r"\w+", query)[:20]
    starts = {word[: max(len(word) - 2, 4)] for word in words if len(word) > 3 or len(words) < 3}
    if not starts:
        return escape(text)
    pattern = "|".join(rf"\b{start}\w*" if start.isascii() else start for start in sorted(starts))
    html = Markup()
    # The split puts the matches at the odd positions.
    for position, part in enumerate(re.split(f"({pattern})", text, flags=re.I)):
        html += Markup("<mark>%s</mark>") % part if position % 2 else escape(part)
    return html
