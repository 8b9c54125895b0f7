"""Where a day's note lies and how it starts, as Obsidian or Logseq has it."""

import posixpath
import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.config import obsidian
from mdmem.config.settings import Settings
from mdmem.files.state import read_if_there
from mdmem.notes.copies import covering
from mdmem.notes.dates import date_in_name
from mdmem.notes.moment import day_in, formatted, shifted

DAYS_AGO = {"today": 0, "yesterday": 1}
USUAL_FORMAT = "YYYY-MM-DD"
_DATED_PATH = re.compile(r"(?:(.*)/)?(\d{4})([-_])(\d\d)\3(\d\d)\.md")
_PLACEHOLDER = re.compile(
    r"\{\{\s*(date|time|title|yesterday|tomorrow)\s*(?:([+-]\d{1,3})((?-i:[dwMy])))?\s*(?::([^{}]+))?\}\}",
    re.I,
)
_LOGSEQ_TOKENS = {"yyyy": "YYYY", "dd": "DD", "do": "Do", "d": "D", "EEEE": "dddd", "EEE": "ddd"}


class DailyNotes(NamedTuple):
    folder: str
    format: str = USUAL_FORMAT
    template: str = ""
    """The path of a note, or in Logseq the name of a block."""
    is_logseq: bool = False
    is_chosen: bool = False
    """An editor's settings say so."""

    def path_on(self, day: datetime) -> str:
        return posixpath.join(self.folder.strip("/ "), f"{formatted(day, self.format)}.md")

    def day_of(self, path: str) -> datetime | None:
        """Return the day that a path is the note of, if it is one."""
        start = posixpath.join(self.folder.strip("/ "), "")
        is_inside = path.startswith(start) and path.endswith(".md")
        day = day_in(path[len(start) : -len(".md")], self.format) if is_inside else None
        return day and date_in_name(f"{day:%Y-%m-%d}")


def daily_notes_of(
    root: Path, settings: Settings, paths: Callable[[], Iterable[str]]
) -> DailyNotes:
    """Follow the editor's settings. They seldom reach every machine, so else follow the notes."""
    if chosen := in_obsidian(root) or _in_logseq(root):
        return chosen._replace(is_chosen=True)
    is_obsidian = (root / obsidian.FOLDER).is_dir()
    usual = DailyNotes("" if is_obsidian else posixpath.join(settings.notes_root, "daily"))
    guessed, now = _as_so_far(paths()) or usual, datetime.now()
    # A guess must not take a diary out of the folder that protects it.
    for covers in map(covering, (settings.agents_hide, settings.sync_local)):
        if covers(usual.path_on(now)) and not covers(guessed.path_on(now)):
            return usual
    return guessed


def in_obsidian(root: Path) -> DailyNotes | None:
    periodic = obsidian.settings_of(root, "plugins/periodic-notes/data.json").get("daily")
    is_periodic = isinstance(periodic, dict) and periodic.get("enabled")
    settings: Any = periodic if is_periodic else obsidian.settings_of(root, "daily-notes.json")
    folder, pattern, template = (
        str(settings.get(key) or "").strip() for key in ("folder", "format", "template")
    )
    return DailyNotes(folder, pattern or USUAL_FORMAT, template) if settings else None


def _in_logseq(root: Path) -> DailyNotes | None:
    if (data := read_if_there(root / "logseq" / "config.edn")) is None:
        return None
    text = re.sub(r'("[^"]*")|;.*', lambda found: found[1] or "", data.decode(errors="replace"))

    def value(key: str) -> str:
        found = re.search(rf':{key}\s+"([^"]*)"', text)
        return found[1] if found else ""

    given = value("journal/file-name-format") or "yyyy_MM_dd"
    pattern = re.sub("|".join(_LOGSEQ_TOKENS), lambda found: _LOGSEQ_TOKENS[found[0]], given)
    template = value(r"default-templates\s*\{\s*:journals")
    return DailyNotes(value("journals-directory") or "journals", pattern, template, is_logseq=True)


def _as_so_far(paths: Iterable[str]) -> DailyNotes | None:
    """Name a day's note as most of those that are named for a day are."""
    counts: dict[DailyNotes, int] = {}
    for found in filter(None, map(_DATED_PATH.fullmatch, paths)):
        folder, year, sign, month, _ = found.groups("")
        # Folders for years and months are part of the format.
        by_date = {year: "YYYY", month: "MM", f"{year}-{month}": "YYYY-MM"}
        parts, dated = folder.split("/"), ""
        while parts[-1] in by_date and len(parts) > 1:
            dated = f"{by_date[parts.pop()]}/{dated}"
        pattern = dated + USUAL_FORMAT.replace("-", sign)
        key = DailyNotes("/".join(parts), pattern, is_logseq=sign == "_")
        counts[key] = counts.get(key, 0) + 1
    return max(sorted(counts), key=counts.__getitem__, default=None)


def filled(template: str, daily: DailyNotes, now: datetime) -> str:
    """Fill in Obsidian's `{{date}}` and the like. A plugin's code is left as it is."""

    def value(found: re.Match[str]) -> str:
        name, count, unit, pattern = found.groups()
        name = name.lower()
        day = now + timedelta({"yesterday": -1, "tomorrow": 1}.get(name, 0))
        usual = "HH:mm" if name == "time" else posixpath.basename(daily.format)
        return formatted(shifted(day, int(count or 0), unit or "d"), (pattern or usual).strip())

    return _PLACEHOLDER.sub(value, template)


def logseq_template(page: str, name: str, now: datetime) -> str | None:
    """Return the block of a page that has `template:: name`, as Logseq would insert it."""
    blocks = re.split(r"(?m)^(?=[ \t]*-(?: |$))", page.replace("\r\n", "\n").rstrip("\n") + "\n")
    marked = re.compile(rf"(?im)^[ \t]*(?:- )?template:: *{re.escape(name)} *$")
    at = next((at for at, block in enumerate(blocks) if marked.search(block)), None)
    if at is None:
        return None
    depths = [len(block) - len(block.lstrip(" \t")) for block in blocks]
    end = next((n for n in range(at + 1, len(blocks)) if depths[n] <= depths[at]), len(blocks))
    start = at + bool(re.search(r"template-including-parent:: *false", blocks[at]))
    indent = blocks[start][: depths[start]] if start < end else ""
    text = re.sub(rf"(?m)^{indent}", "", "".join(blocks[start:end]))
    text = re.sub(r"(?m)^[ \t]*(?:template|template-including-parent|id)::.*\n", "", text)
    text = re.sub(r"(?m)^- template::.*", "-", text)
    for word, days in (("today", 0), ("yesterday", -1), ("tomorrow", 1)):
        day = formatted(now + timedelta(days), "MMM Do, YYYY")
        text = re.sub(rf"(?i)<% *{word} *%>", f"[[{day}]]", text)
    return re.sub(r"(?i)<% *time *%>", f"{now:%H:%M}", text)
