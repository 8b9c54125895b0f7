"""Rows, from a CSV file or a sheet, as a markdown table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

# Of two that fit equally, the one that is rarer in text.
SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
JUDGED_ROWS, MOST_TITLE_LINES = 50, 6
_MOST_LINES_NAMED = 10
# An amount with a decimal comma or with commas between thousands, and perhaps a unit.
_AMOUNT = re.compile(r"[-+−]?[$€£]? ?[-+−]?\d[\d. ]*(,\d+|(,\d{3})+(\.\d+)?) ?(\W|[A-Z]{3})?")


class _Row(NamedTuple):
    cells: list[str]
    line: int
    open_quote: bool = False
    """Whether a quote on its line is never closed, and was taken as text."""
    holds_rows: bool = False
    """Whether it is quoted correctly, but over several lines that each look like a row."""


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _quotes_close(lines: Sequence[str], separator: str) -> bool:
    padding = re.compile(rf'" +(?=[\n{re.escape(separator)}])')
    try:
        list(_reader((padding.sub('"', line) for line in lines), separator, strict=True))
    except csv.Error:
        return False
    return True


def _rows(lines: Sequence[str], separator: str) -> Iterator[_Row]:
    """Split lines into rows. A quote that is never closed does not swallow the lines below."""
    end = width = 0

    def unread() -> Iterator[str]:
        nonlocal end
        while end < len(lines):
            end += 1
            yield lines[end - 1]

    while end < len(lines):
        start = end
        cells = next(_reader(unread(), separator))
        own = lines[start:end]
        if any("\n" in cell for cell in cells) and not _quotes_close(own, separator):
            end = start + 1
            *cells, rest = next(_reader(own[:1], separator))
            yield _Row([*cells, *f'"{rest}'.split(separator)], end, open_quote=True)
        else:
            alike = len(own) > 2 and all(line.count(separator) + 1 == width > 1 for line in own)
            yield _Row(cells, start + 1, holds_rows=alike)
            width = len(cells)


def _first_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    filled = (row.cells for row in _rows(lines, separator) if "".join(row.cells).strip())
    return list(islice(filled, JUDGED_ROWS))


def _fit(lines: Sequence[str], separator: str) -> int:
    """Score a separator by how many rows it splits, and how many of those it splits alike."""
    rows = _first_rows(lines, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    split = widths.total()
    # In a single column, a few cells may happen to hold a separator.
    if (split < 2 < len(rows) and len(rows[0]) == 1) or 2 * split < len(rows) - MOST_TITLE_LINES:
        return 0
    cut_quotes = sum(sum(cell.count('"') % 2 for cell in row) > 1 for row in rows)
    return split + max(widths.values(), default=0) - cut_quotes


def _separator(lines: Sequence[str], warn: Callable[[str], object]) -> str:
    """Return the separator that gives the most regular rows.

    `csv.Sniffer` is misled by a title and by decimal commas, so each separator is tried.
    """
    best = max(SEPARATORS, key=lambda separator: _fit(lines, separator))
    if not _fit(lines, best):
        return _NO_SEPARATOR
    if best == "," and len(_first_rows(lines, best)[0]) == 1:
        # The first line is a title, or else the header of one column whose cells hold commas.
        split = [line.strip() for line in lines if "," in line]
        if all(map(_AMOUNT.fullmatch, split)):
            return _NO_SEPARATOR
        if lines[1].strip() and all(line.count(",") == line.count(", ") for line in split):
            warn(
                "has one cell on its first line, which was read as a title; "
                "if it is all one column, put the line `sep=;` above it"
            )
    return best


def _line_numbers(numbers: Sequence[int]) -> str:
    named = ", ".join(map(str, numbers[:_MOST_LINES_NAMED]))
    more = len(numbers) - _MOST_LINES_NAMED
    return f"{'lines' if numbers[1:] else 'line'} {named}" + (
        f" and {more} more" if more > 0 else ""
    )


def csv_rows(text: str, warn: Callable[[str], object] = lambda _: None) -> list[list[str]]:
    """Split CSV text into rows. `warn` is told of each thing that could be read another way."""
    csv.field_size_limit(max(len(text) + 1, csv.field_size_limit()))
    above = 0
    if fenced := re.fullmatch(r"(?s)\s*```\w*\r?\n(.*)\n```\s*", text):
        above, text = text.count("\n", 0, fenced.start(1)), fenced[1]
    if stated := re.match(r'"?sep=(.)"?\r?\n', text):
        above, text = above + 1, text[stated.end() :]
    lines = [line.removesuffix("\n") + "\n" for line in io.StringIO(text, newline=None)]
    rows = list(_rows(lines, stated[1] if stated else _separator(lines, warn)))
    if found := [above + row.line for row in rows if row.open_quote]:
        warn(f"has a quote that is not closed on {_line_numbers(found)}; it was read as text")
    if found := [above + row.line for row in rows if row.holds_rows]:
        warn(f"has a quoted cell that seems to hold whole rows, from {_line_numbers(found)}")
    return [row.cells for row in rows]


def _header_index(rows: Sequence[Sequence[str]]) -> int:
    """Return where the table starts, below any lines of title."""
    widths = {
        number: max(at for at, cell in enumerate(row) if cell) + 1
        for number, row in enumerate(rows)
        if any(row)
    }
    usual = max(Counter(widths.values()).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
    for number, width in islice(widths.items(), MOST_TITLE_LINES):
        # A header may leave the last columns without a name.
        most_columns = width > usual / 2 and sum(map(bool, rows[number])) > 1
        if width >= usual or (most_columns and number + 1 in widths):
            return number
    return 0


def table(rows: Iterable[Sequence[str]]) -> str:
    """Format rows as a markdown table.

    Empty rows and columns go, and lines above the header become paragraphs.
    """
    tidied = [[" ".join(cell.split()) for cell in row] for row in rows]
    start = _header_index(tidied)
    body = [row for row in tidied[start:] if any(row)]
    used = sorted({at for row in body for at, cell in enumerate(row) if cell})

    def line(row: Sequence[str]) -> str:
        cells = (row[at].replace("|", "\\|") if at < len(row) else "" for at in used)
        return f"| {' | '.join(cells)} |"

    lines = [line(row) for row in body]
    if lines:
        lines.insert(1, "| --- " * len(used) + "|")
    titles = [", ".join(filter(None, row)) for row in tidied[:start] if any(row)]
    titles = [re.sub("^(?=[#`~])", r"\\", title) for title in titles]
    return "\n\n".join([*titles, "\n".join(lines)])
