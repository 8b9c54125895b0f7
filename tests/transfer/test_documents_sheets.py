"""Sheets and CSV files, read as a spreadsheet program shows them."""

from datetime import datetime

import pytest
import xlsxwriter
import xlwt

from mdmem.documents.converter import convert
from mdmem.documents.tables import csv_rows, table

SHOWN = [
    (0.075, "0.0%", "7.5%"),
    (1234.5, '"€"#,##0.00', "€1,234.50"),
    (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
    (501, "00000", "00501"),
    (46095, "dd.mm.yyyy", "14.03.2026"),
    (46095, "d mmmm yyyy", "14 March 2026"),
    (14.5 / 24, "h:mm AM/PM", "2:30 PM"),
    (1.5, "[h]:mm", "36:00"),
    (61.25 / 86400, "mm:ss.00", "01:01.25"),
    (0.00001234, "General", "0.00001234"),
    (True, "General", "TRUE"),
]


def xlsx_cell(tmp_path, value, code, **options):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", options) as book:
        book.add_worksheet().write(0, 0, value, book.add_format({"num_format": code}))
    return first_cell(tmp_path / "a.xlsx")


def first_cell(file):
    return convert(str(file), file.suffix[1:])["text"].split("|")[1].strip()


@pytest.mark.parametrize(("value", "code", "shown"), SHOWN)
def test_an_xlsx_cell_is_read_as_shown(tmp_path, value, code, shown):
    assert xlsx_cell(tmp_path, value, code) == shown


@pytest.mark.parametrize(("value", "code", "shown"), SHOWN)
def test_an_xls_cell_is_read_as_shown(tmp_path, value, code, shown):
    book = xlwt.Workbook()
    book.add_sheet("Data").write(0, 0, value, xlwt.easyxf(num_format_str=code))
    book.save(tmp_path / "a.xls")
    assert first_cell(tmp_path / "a.xls") == shown


@pytest.mark.parametrize(
    ("value", "number", "shown"),
    [(46095.5, 14, "2026-03-14"), (46095.5, 22, "2026-03-14 12:00"), (46095, 31, "2026-03-14")],
)
def test_a_date_in_the_computers_own_format_is_in_iso_order(tmp_path, value, number, shown):
    assert xlsx_cell(tmp_path, value, number) == shown


def test_the_built_in_accounting_format_is_read(tmp_path):
    assert xlsx_cell(tmp_path, -5, 44).replace(" ", "") == "$(5.00)"


def test_a_workbook_may_count_its_dates_from_1904(tmp_path):
    assert xlsx_cell(tmp_path, datetime(2026, 3, 14), "d/m/yy", date_1904=True) == "14/3/26"


def test_an_xls_error_is_named(tmp_path):
    book = xlwt.Workbook()
    book.add_sheet("Data").row(0).set_cell_error(0, "#DIV/0!")
    book.save(tmp_path / "a.xls")
    assert first_cell(tmp_path / "a.xls") == "#DIV/0!"


def test_a_formula_shows_its_result_or_else_itself(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_formula("B2", "=1+1", None, 2)
        sheet.write_formula("C2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("D2", "=B2*2", None, "")
    assert "| 2 | #DIV/0! | =B2*2 |" in convert(str(tmp_path / "a.xlsx"), "xlsx")["text"]


def test_an_error_in_a_csv_is_no_tag(solo):
    (path,) = solo.vault.ingest(b"Item,Share\nTea,#DIV/0!\n", name="a.csv").created
    assert not solo.vault.read(path).tags


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Item,Note\nTea,a,b\nRye,c,d\n", ["Item | Note | ", "Tea | a | b", "Rye | c | d"]),
        ("a,b,c\n1,x|y\n2,x|y,3,4\n", ["a | b | c | ", r"1 | x\|y |  | ", r"2 | x\|y | 3 | 4"]),
        ("Tags\na|b\nc\n", ["Tags", r"a\|b", "c"]),
        ("Length, m;Width, m\n1,5;2,5\n", ["Length, m | Width, m", "1,5 | 2,5"]),
        ("Preis\n1,50\n-2,75 €\n3\n", ["Preis", "1,50", "-2,75 €", "3"]),
        ('a,b\n"x\ny" ,1\n', ["a | b", "x y | 1"]),
        ("```csv\na,b\n1,2\n```\n", ["a | b", "1 | 2"]),
    ],
    ids=["short header", "pipes", "one column", "commas", "amounts", "line break", "fenced"],
)
def test_a_csv_keeps_its_columns(text, rows):
    header, _, *body = table(csv_rows(text)).split("\n")
    assert [header, *body] == [f"| {row} |" for row in rows]


def test_a_remark_above_a_csv_is_no_heading():
    assert table(csv_rows("# Exported today\na,b\n1,2\n")).startswith("\\# Exported today\n\n")


@pytest.mark.parametrize("below", ["", "\nNail,2,fine\n", '\nNail,2,fine\nScrew,4" long,x\n'])
def test_an_open_quote_swallows_no_rows(below):
    warnings = []
    rows = csv_rows(f'name,size,note\n"Pipe, red","3 inch,bad{below}', warnings.append)
    assert [cell.strip() for cell in rows[1]] == ["Pipe, red", '"3 inch', "bad"]
    assert rows[2:] == [line.split(",") for line in below.split("\n") if line]
    assert "not closed on line 2" in warnings[0]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('a,b\nPipe,"3\nNail,2\nScrew,4"\n', "whole rows, from line 2"),
        ("name\nSmith, John\nDoe, Jane\n", "read as a title"),
    ],
)
def test_a_csv_with_two_readings_gets_a_warning(solo, text, warning):
    (given,) = solo.vault.ingest(text.encode(), name="a.csv").warnings
    assert warning in given
