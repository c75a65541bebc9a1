"""A frame as a file in a reply."""

import io
from typing import Literal

import pandas as pd
from fastapi import Response

from wsearch.table.write import Writer, write_csv
from wsearch.table.write_excel_html import write_xlsx

FileFormat = Literal["csv", "xlsx"]

_FORMATS: dict[FileFormat, tuple[Writer, str]] = {
    "csv": (write_csv, "text/csv"),
    "xlsx": (write_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def as_file(frame: pd.DataFrame, format: FileFormat) -> Response:
    write, media_type = _FORMATS[format]
    content = io.BytesIO()
    write([frame], content)
    return Response(content.getvalue(), media_type=media_type)
