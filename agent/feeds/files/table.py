"""A file's cells, in columns named by their meaning."""

import csv
import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow

from agent.errors import UserError
from agent.feeds.files.layout import TEXT_COLUMNS, find_columns, find_layout
from agent.feeds.files.numbers import decimal_mark
from agent.text import decode
from strategies.bars import PRICES

LARGEST_FILE = 2 << 30  # over 20 million bars in MT5's export
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 300


class Table(NamedTuple):
    cells: pd.DataFrame  # indexed by line number
    decimal: str
    title: str = ""


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the name; `fractor demo` needs none.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".htm", ".html"):
        raise UserError(f"{path.name} is a workbook or a page, as trade reports are. If it holds bars, save it as CSV.")
    try:
        content = _content(path)
        return _parquet(content, path.name) if content.startswith(b"PAR1") else _text(content, path.name)
    except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, csv.Error, pyarrow.ArrowException) as error:
        raise UserError(f"{path} cannot be read: {str(error).strip()}. Export or save it again as CSV.") from None


def _content(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_FILE:
        content = None
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            # Beside the bars, an archive may hold notes.
            largest = max(archive.infolist(), key=lambda member: member.file_size)
            content = archive.read(largest) if largest.file_size <= LARGEST_FILE else None
    elif path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            content = file.read(LARGEST_FILE + 1)
    else:
        content = path.read_bytes()
    if content is None or len(content) > LARGEST_FILE:
        raise UserError(f"{path} is over {LARGEST_FILE >> 30} GB. Export a shorter span or a longer timeframe.")
    if not content or content.isspace():
        raise UserError(f"{path} is empty. Export the bars again.")
    return content


def _parquet(content: bytes, name: str) -> Table:
    frame = pd.read_parquet(io.BytesIO(content)).reset_index()
    if frame.empty:
        raise UserError(f"{name} holds no bars. Export them again.")
    columns = find_columns([str(each) for each in frame.columns], frame.iloc[:1].astype(str).iloc[0].tolist(), name)
    cells = pd.DataFrame({meaning: frame.iloc[:, place] for meaning, place in columns.items()})
    return Table(cells.astype({each: str for each in TEXT_COLUMNS if each in cells}), ".")


def _text(content: bytes, name: str) -> Table:
    head = content[:_HEAD_BYTES]
    if len(content) > _HEAD_BYTES:  # end on a whole character, which in UTF-16 is two bytes
        end = head.rfind(b"\n") + 1 or len(head)
        head = content[: end + (content[end : end + 1] == b"\0" and end % 2)]
    decoded = decode(head, name)
    lines = [line.rstrip("\n") for line in io.StringIO(str(decoded), newline=None)][:_HEAD_LINES]
    layout = find_layout(lines, name)
    rows = list(csv.reader(lines[layout.first_line :], delimiter=layout.separator, skipinitialspace=True))
    places = [layout.columns[price] for price in PRICES if price in layout.columns]
    decimal = decimal_mark((row[place] for row in rows for place in places if place < len(row)), layout.separator, name)

    text = io.TextIOWrapper(
        io.BytesIO(content), "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding, "replace"
    )
    for _ in range(layout.first_line):
        text.readline()
    times = [place for meaning, place in layout.columns.items() if meaning in TEXT_COLUMNS]
    # With a decimal comma, pandas would read a volume of 1.234 as a fraction.
    as_text = layout.columns.values() if decimal == "," else times
    cells = pd.read_csv(
        text, sep=layout.separator, header=None, usecols=list(layout.columns.values()),
        dtype=dict.fromkeys(as_text, str), skipinitialspace=True, skip_blank_lines=False, low_memory=False,
    )  # fmt: skip
    cells.index += layout.first_line + 1
    return Table(cells.rename(columns={place: meaning for meaning, place in layout.columns.items()}), decimal, layout.title)
