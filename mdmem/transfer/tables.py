"""Rows, from a CSV file or a sheet, as a markdown table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

# Of two that fit equally, the one that is rarer in text.
SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
JUDGED_ROWS, MOST_TITLE_LINES = 50, 6


def _rows(text: str, separator: str) -> Iterable[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _fit(text: str, separator: str) -> int:
    """Score a separator by how many rows it splits, and how many of those it splits alike."""
    filled = (row for row in _rows(text, separator) if "".join(row).strip())
    rows = list(islice(filled, JUDGED_ROWS))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    split = widths.total()
    # In a single column, a few cells may happen to hold a separator.
    if (split < 2 < len(rows) and len(rows[0]) == 1) or 2 * split < len(rows) - MOST_TITLE_LINES:
        return 0
    cut_quotes = sum(sum(cell.count('"') % 2 for cell in row) > 1 for row in rows)
    return split + max(widths.values(), default=0) - cut_quotes


def csv_rows(text: str) -> Iterable[list[str]]:
    """Split CSV text into rows, by the separator that gives the most regular ones.

    `csv.Sniffer` is misled by a title and by decimal commas, so each separator is tried.
    """
    if fenced := re.fullmatch(r"(?s)\s*```\w*\r?\n(.*)\n```\s*", text):
        text = fenced[1]
    if stated := re.match(r'"?sep=(.)"?\r?\n', text):
        return _rows(text[stated.end() :], stated[1])
    best = max(SEPARATORS, key=lambda separator: _fit(text, separator))
    return _rows(text, best if _fit(text, best) else _NO_SEPARATOR)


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
