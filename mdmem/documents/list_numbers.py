"""The numbers that Word shows before list items and headings. A DOCX stores only their rules."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from xml.etree.ElementTree import Element

from mdmem.documents.office import attribute

# A label travels through the conversion to HTML between two characters that no text holds.
LABEL = re.compile("\ufdd0([^\ufdd0\ufdd1]*)\ufdd1")
_LEVELS = 9
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LARGEST_IN_LETTERS = 3999


def marked(label: str) -> str:
    return f"\ufdd0{label}\ufdd1"


def numeral(number: int, style: str) -> str:
    """Write `number` in one of Word's number formats. An unknown format gives digits."""
    if style == "none":
        return ""
    if not style.endswith(("Letter", "Roman")) or not 0 < number <= _LARGEST_IN_LETTERS:
        return f"{number:02}" if style == "decimalZero" else str(number)
    if style.endswith("Letter"):
        rounds, place = divmod(number - 1, 26)
        text = chr(ord("a") + place) * (rounds + 1)
    else:
        text = ""
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if style.startswith("upper") else text


def setting(element: Element | None, path: str) -> str:
    """Return the value of the property at `path`, such as `pPr/pStyle`, or an empty text."""
    found = None if element is None else element.find("{*}" + path.replace("/", "/{*}"))
    return "" if found is None else attribute(found, "val")


def _integer(text: str) -> int:
    with suppress(ValueError):
        return int(text)
    return 0


class Styles:
    def __init__(self, styles: Iterable[Element]) -> None:
        self.by_id = {attribute(each, "styleId"): each for each in styles}

    def lineage(self, style_id: str) -> Iterator[str]:
        """Yield a style's id, and then those of the styles that it is based on."""
        seen = set()
        while style_id in self.by_id and style_id not in seen:
            seen.add(style_id)
            yield style_id
            style_id = setting(self.by_id[style_id], "basedOn")

    def setting(self, style_id: str, path: str) -> str:
        values = (setting(self.by_id[each], path) for each in self.lineage(style_id))
        return next(filter(None, values), "")


class Numbering:
    """A document's list counters. `label` must be given the paragraphs in order."""

    def __init__(self, lists: Iterable[Element], schemes: Iterable[Element], styles: Styles):
        self.lists = {attribute(each, "numId"): each for each in lists}
        self.schemes = {attribute(each, "abstractNumId"): each for each in schemes}
        self.styles = styles
        # Lists of one scheme count on from each other, unless one states a new start.
        self.counts: dict[str, dict[int, int]] = {}
        self.restarted: set[tuple[str, int]] = set()

    def _scheme_id(self, list_id: str) -> str:
        own = setting(self.lists.get(list_id), "abstractNumId")
        style = setting(self.schemes.get(own), "numStyleLink")
        linked = self.lists.get(self.styles.setting(style, "pPr/numPr/numId"))
        return setting(linked, "abstractNumId") or own

    def label(self, paragraph: Element) -> str:
        """Count `paragraph`, and return its label, such as `3.` or `(b)`, if it has one."""
        style = setting(paragraph, "pPr/pStyle")
        path = "pPr/numPr/numId"
        list_id = setting(paragraph, path) or self.styles.setting(style, path)
        scheme_id = self._scheme_id(list_id)
        if scheme_id not in self.schemes:
            return ""
        own = self.lists[list_id]
        defined = [*self.schemes[scheme_id].findall("{*}lvl"), *own.findall(".//{*}lvl")]
        levels = {_integer(attribute(each, "ilvl")): each for each in defined}
        depth = self._depth(paragraph, style, levels)
        if depth not in levels:
            return ""
        counts = self.counts.setdefault(scheme_id, {})
        for above in range(min(depth, _LEVELS)):
            counts.setdefault(above, _integer(setting(levels.get(above), "start")))
        start = _integer(setting(levels[depth], "start") or "1")
        counts[depth] = counts.get(depth, start - 1) + 1
        for each in own.findall("{*}lvlOverride"):
            stated = setting(each, "startOverride")
            is_first = (list_id, depth) not in self.restarted
            if stated and is_first and _integer(attribute(each, "ilvl")) == depth:
                self.restarted.add((list_id, depth))
                counts[depth] = _integer(stated)
        for below in [each for each in counts if each > depth]:
            # A level starts again after any above it, unless it names the last one that does so.
            if depth < _integer(setting(levels.get(below), "lvlRestart") or str(below)):
                del counts[below]
        return _format(levels, depth, counts)

    def _depth(self, paragraph: Element, style: str, levels: dict[int, Element]) -> int:
        path = "pPr/numPr/ilvl"
        if stated := setting(paragraph, path):
            return _integer(stated)
        by_style = {setting(level, "pStyle"): depth for depth, level in levels.items()}
        depths = (by_style[each] for each in self.styles.lineage(style) if each in by_style)
        return next(depths, _integer(self.styles.setting(style, path)))


def _format(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    if setting(levels[depth], "numFmt") == "bullet":
        return ""
    all_digits = levels[depth].find("{*}isLgl") is not None

    def number(placeholder: re.Match[str]) -> str:
        level = int(placeholder[1]) - 1
        style = "decimal" if all_digits else setting(levels.get(level), "numFmt")
        return numeral(counts.get(level, 1), style)

    return re.sub(r"%([1-9])", number, setting(levels[depth], "lvlText")).strip()
