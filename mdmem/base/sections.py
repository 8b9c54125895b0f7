"""A section that mdmem keeps in someone else's markdown file. The rest stays byte for byte."""

import os
import re
from pathlib import Path

from mdmem.base.errors import invalid
from mdmem.base.home import write_state

BEGIN, END = "<!-- mdmem begins: it rewrites this section -->", "<!-- mdmem ends -->"
_SECTION = re.compile(rf"(\r?\n)?{BEGIN}.*?{END}(\r?\n)?", re.S)


def read_text(file: Path) -> str | None:
    try:
        text = file.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise invalid(f"{file} is not UTF-8 text", "save it as UTF-8")
    return text


def replace_text(file: Path, text: str) -> None:
    """Through a symbolic link, as people keep such files with their dotfiles."""
    file.parent.mkdir(parents=True, exist_ok=True)
    write_state(Path(os.path.realpath(file)), text.encode())


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def has_section(text: str | None) -> bool:
    return bool(_SECTION.search(text or ""))


def with_section(text: str, content: str) -> str:
    newline, found = newline_of(text), _SECTION.search(text)
    if not text.count(BEGIN) == text.count(END) == bool(found):
        raise invalid(
            "its mdmem section has lost a marker, or is there twice", "remove that section"
        )
    inner = content.strip().replace("<!-- mdmem", "<!- mdmem")
    section = f"{BEGIN}\n{inner}\n{END}".replace("\n", newline)
    if not found:
        return f"{text}{newline if text else ''}{section}{newline}"
    return f"{text[: found.start()]}{found[1] or ''}{section}{found[2] or ''}{text[found.end() :]}"


def without_section(text: str) -> str:
    def gap(found: re.Match[str]) -> str:
        """What followed the section must not run on from what came before it."""
        joined = text[found.end() :] and found.start() and text[found.start() - 1] != "\n"
        return found[1] or "" if joined else ""

    return _SECTION.sub(gap, text)
