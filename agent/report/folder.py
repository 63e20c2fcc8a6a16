"""A report's files."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import jinja2

from agent.home import write_atomically
from agent.journal.book import Book
from agent.report import wording
from agent.report.picture import draw
from agent.report.record import Record
from agent.report.summary import summarise
from agent.report.tables import FORECAST_COLUMNS, TRADE_COLUMNS, as_row, write_csv


def write_report(book: Book, record: Record, folder: Path) -> dict[str, Any]:
    """Writes forecasts.csv, trades.csv, summary.json, chart.png and report.html. Returns the summary."""
    summary, picture = summarise(record), draw(record)
    files = {"chart.png": picture, "summary.json": json.dumps(summary, indent=2, allow_nan=False).encode()}
    forecasts = (row for row in book.forecasts() if row.revision == record.revision)
    for name, columns, records in (
        ("forecasts", FORECAST_COLUMNS, forecasts),
        ("trades", TRADE_COLUMNS, record.trades),
    ):
        text = io.StringIO()
        write_csv(text, columns, (as_row(record.market, each) for each in records))
        files[f"{name}.csv"] = text.getvalue().encode()
    files["report.html"] = _page(summary, picture).encode()
    for name, content in files.items():
        write_atomically(folder / name, content)
    return summary


def _page(summary: dict[str, Any], picture: bytes) -> str:
    template = jinja2.Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True)
    page: str = template.render(
        summary=summary,
        title=wording.title(summary),
        picture=base64.b64encode(picture).decode(),
        headings=wording.SCORE_HEADINGS,
        scores=wording.score_rows(summary["scores"], summary["strategy"]),
        warning=wording.PRECISION_WARNING,
        results=wording.result_rows(summary),
    )
    return page
