"""Rows, from a CSV file or a sheet, as a markdown table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

# Of two that fit equally, the one that is rarer in text.
SEPARATORS = "\t;,|"
JUDGED_ROWS, MOST_TITLE_LINES = 50, 6


def _rows(text: str, separator: str) -> Iterable[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def csv_rows(text: str) -> Iterable[list[str]]:
    """Split CSV text into rows, by the separator that gives the most regular ones.

    `csv.Sniffer` is misled by a title and by decimal commas, so each separator is tried.
    """
    if stated := re.match(r'"?sep=(.)"?\r?\n', text):
        return _rows(text[stated.end() :], stated[1])

    def regularity(separator: str) -> tuple[int, int]:
        filled = (row for row in _rows(text, separator) if "".join(row).strip())
        widths = Counter(len(row) for row in islice(filled, JUDGED_ROWS) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return _rows(text, max(SEPARATORS, key=regularity))


def table(rows: Iterable[Sequence[str]]) -> str:
    """Format rows as a markdown table.

    Empty rows and columns go, and lines above the header become paragraphs.
    """
    tidied = ([" ".join(cell.split()) for cell in row] for row in rows)
    filled = [row for row in tidied if any(row)]
    widths = [max(at for at, cell in enumerate(row) if cell) + 1 for row in filled]
    usual = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
    start = next((at for at, width in enumerate(widths[:MOST_TITLE_LINES]) if width >= usual), 0)
    body = filled[start:]
    used = sorted({at for row in body for at, cell in enumerate(row) if cell})

    def line(row: Sequence[str]) -> str:
        cells = (row[at].replace("|", "\\|") if at < len(row) else "" for at in used)
        return f"| {' | '.join(cells)} |"

    lines = [line(row) for row in body]
    if lines:
        lines.insert(1, "| --- " * len(used) + "|")
    titles = [", ".join(filter(None, row)) for row in filled[:start]]
    return "\n\n".join([*titles, "\n".join(lines)])
