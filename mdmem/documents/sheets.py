"""A workbook as markdown: a table for each sheet, with its cells as they are shown."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, time, timedelta
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple

from mdmem.documents.comments import Comment, comment_section, xlsx_comments
from mdmem.documents.number_formats import REGIONAL_FORMATS, format_number
from mdmem.documents.office_text import mended
from mdmem.documents.superscripts import script
from mdmem.documents.tables import table

# openpyxl's copy of the built-in accounting format lacks its semicolons.
_XLSX_FORMATS = REGIONAL_FORMATS | {44: '_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_);_(@_)'}
_RAISED = 1


class Sheet(NamedTuple):
    name: str
    rows: list[list[str]]
    comments: list[Comment]


def _xlsx_cell(cell: Any, epoch: date) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    code = _XLSX_FORMATS.get(cell.style_array.numFmtId, cell.number_format)
    if isinstance(value, date | time | timedelta):
        if code == "General":
            return str(value)
        value = import_module("openpyxl.utils.datetime").to_excel(value, epoch)
    return format_number(value, code, date1904=epoch.year == 1904)


def _open_xlsx(stream: BinaryIO, *, results: bool) -> Any:
    book = import_module("openpyxl").load_workbook(
        stream, read_only=True, data_only=results, keep_links=False
    )
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a size that is too small.
    return book


def _lacks_value(cell: Any) -> bool:
    """Tell whether the file has this cell, but no value for it, not even an empty text."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "row")


def _formulas(sheet: Any) -> Iterator[tuple[int, int, str]]:
    for cells in sheet.iter_rows():
        for cell in cells:
            formula = getattr(cell.value, "text", cell.value)
            if cell.data_type == "f" and isinstance(formula, str):
                yield cell.row, cell.column, formula


def _xlsx_sheets(path: str) -> Iterator[Sheet]:
    comments = xlsx_comments(path)
    with mended(path, "xlsx") as stream, closing(_open_xlsx(stream, results=True)) as book:
        formulas = None
        for sheet in book.worksheets:
            rows, valueless = [], set()
            for cells in sheet.iter_rows():
                rows.append([_xlsx_cell(cell, book.epoch) for cell in cells])
                valueless |= {(c.row, c.column) for c in cells if _lacks_value(c)}
            # A script stores a formula without its result, so the formula is all there is to show.
            if valueless:
                formulas = formulas or _open_xlsx(stream, results=False)
                for row, column, formula in _formulas(formulas[sheet.title]):
                    if (row, column) in valueless:
                        rows[row - 1][column - 1] = formula
            yield Sheet(sheet.title, rows, comments.get(sheet.title, []))


def _xls_cell(cell: Any, book: Any) -> str:
    xlrd = import_module("xlrd")
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(cell.value)).upper()
    if isinstance(cell.value, str):
        return cell.value
    key = book.xf_list[cell.xf_index].format_key
    code = REGIONAL_FORMATS.get(key) or book.format_map[key].format_str or ""
    return format_number(cell.value, code, date1904=bool(book.datemode))


def _with_scripts(text: str, runs: list[tuple[int, int]], book: Any) -> str:
    """Keep a cell's superscripts and subscripts. Each run is its offset and its font's number."""
    starts = [start for start, _ in runs]
    pieces = [text[: starts[0]]]
    for (start, font), end in zip(runs, [*starts[1:], len(text)], strict=True):
        piece, position = text[start:end], book.font_list[font].escapement
        pieces.append(script(piece, raised=position == _RAISED) if position else piece)
    return "".join(pieces)


def _xls_sheets(path: str) -> Iterator[Sheet]:
    xlrd = import_module("xlrd")
    with xlrd.open_workbook(path, formatting_info=True, ragged_rows=True) as book:
        for sheet in book.sheets():
            rows = [[_xls_cell(cell, book) for cell in row] for row in sheet.get_rows()]
            for (row, column), runs in sheet.rich_text_runlist_map.items():
                if runs:
                    rows[row][column] = _with_scripts(rows[row][column], runs, book)
            comments = [
                Comment(xlrd.cellname(*place), note.author, note.text)
                for place, note in sorted(sheet.cell_note_map.items())
            ]
            yield Sheet(sheet.name, rows, comments)


def _sections(sheets: Iterable[Sheet]) -> Iterator[str]:
    for sheet in sheets:
        parts = [table(sheet.rows), comment_section(sheet.comments, "### Comments")]
        if any(parts):
            yield f"## {sheet.name}"
            yield from filter(None, parts)


def read_workbook(path: str, kind: str) -> str:
    return "\n\n".join(_sections(_xls_sheets(path) if kind == "xls" else _xlsx_sheets(path)))
