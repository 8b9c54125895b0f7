"""The process that runs markitdown, so that a document can be given up when its time is over.

It reads a request from each line, and answers on one.
"""

import json
import os
import sys
import warnings
from datetime import datetime
from importlib import import_module
from typing import Any

from mdmem.transfer.tables import table

CONVERTERS = {"pdf": "Pdf", "docx": "Docx", "pptx": "Pptx", "epub": "Epub", "html": "Html"}
SHEETS = ("xlsx", "xls")


def _cell(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def convert(path: str, kind: str) -> dict[str, Any]:
    if kind in SHEETS:
        # markitdown takes a title for the header, and turns gaps into NaN and 007 into 7.0.
        options = {"sheet_name": None, "header": None, "dtype": object, "na_filter": False}
        with open(path, "rb") as stream:
            sheets = import_module("pandas").read_excel(stream, **options)
        tables = {name: table([*map(_cell, row)] for row in s.values) for name, s in sheets.items()}
        return {
            "text": "\n\n".join(f"## {name}\n\n{text}" for name, text in tables.items() if text)
        }
    from markitdown import StreamInfo, converters

    # The one converter: left to choose, markitdown reads a damaged file as plain text.
    converter = getattr(converters, f"{CONVERTERS[kind]}Converter")()
    with open(path, "rb") as stream:
        info = StreamInfo(extension=f".{kind}", charset="utf-8" if kind == "html" else None)
        result = converter.convert(stream, info)
    return {"text": result.markdown, "title": result.title}


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    warnings.simplefilter("ignore")
    answers = sys.stdout
    sys.stdout = sys.stderr  # What a library prints must not be taken for an answer.
    for line in sys.stdin:
        try:
            answer = convert(*json.loads(line))
        except Exception as error:  # Each format's library has errors of its own.
            answer = {"error": repr(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
