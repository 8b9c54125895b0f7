"""A section that mdmem keeps in someone else's markdown file. The rest stays byte for byte."""

import os
import re
from pathlib import Path

from mdmem.errors import invalid
from mdmem.files.state import write_state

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
    """Replace a file's text. A symbolic link is followed, as people link such dotfiles."""
    file.parent.mkdir(parents=True, exist_ok=True)
    write_state(Path(os.path.realpath(file)), text.encode())


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def has_section(text: str | None) -> bool:
    return bool(_SECTION.search(text or ""))


def with_section(text: str, content: str) -> str:
    newline = newline_of(text)
    found = _SECTION.search(text)
    expected = 1 if found else 0
    if text.count(BEGIN) != expected or text.count(END) != expected:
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
        """Return the line break that keeps the text after the section off the line before."""
        joined = text[found.end() :] and found.start() and text[found.start() - 1] != "\n"
        return found[1] if joined and found[1] else ""

    return _SECTION.sub(gap, text)
