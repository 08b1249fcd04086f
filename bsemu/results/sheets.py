"""Results as data frames, and as CSV files in which users' text stays text when a spreadsheet opens them."""

import io
from pathlib import Path

import polars as pl

from bsemu.results.comparison import Case, Comparison
from bsemu.results.files import replacing
from bsemu.results.growing import GrowingFile
from bsemu.results.measure import headlines
from bsemu.results.run import RunResult
from bsemu.results.sizing import Sizing
from bsemu.results.text import setting_text
from simclock.moments import clock_after
from simclock.settings import SECOND_US

# A spreadsheet runs a cell that begins with one of these. The apostrophe lets reading undo the guard.
_RISKY = r"^(\s*[=+\-@]|['\t\r])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"
_ROWS_AT_ONCE = 250_000


def as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that could be taken for a formula."""
    risky = cells.str.contains(_RISKY) & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name)


def append_rows(file: GrowingFile, frame: pl.DataFrame) -> None:
    """Write rows whose text is already safe, with the header if they are the first."""
    for first in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
        buffer = io.BytesIO()
        frame.slice(first, _ROWS_AT_ONCE).write_csv(buffer, include_header=file.size == 0)
        file.append(buffer.getbuffer())


def write_sheet(path: Path, frame: pl.DataFrame) -> None:
    safe = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.String)
    with replacing(path) as draft, draft.open("wb") as file:
        safe.write_csv(file)


def read_sheet(path: Path, text_columns: tuple[str, ...]) -> pl.DataFrame:
    """The file may lack some of the `text_columns`."""
    types = dict.fromkeys(text_columns, pl.String)
    frame = pl.read_csv(path, schema_overrides=types, infer_schema_length=None, glob=False)
    empty = pl.col(pl.String).exclude(text_columns)  # With no value to go by, a column is taken for text.
    return frame.with_columns(
        pl.col(set(text_columns) & set(frame.columns)).str.strip_prefix("'"), empty.cast(pl.Float64)
    )


def series_frame(result: RunResult) -> pl.DataFrame:
    frames, clock = [], {}
    if (start := result.start_time()) is not None:
        clock["clock"] = [str(clock_after(start, round(time_s * SECOND_US))) for time_s in result.series.time_s]
    for side, score in result.scores().items():
        so_far = {f"{name}_so_far": values for name, values in score.series.so_far.items()}
        frames.append(
            pl.DataFrame({"time_s": score.series.time_s, "side": side, **clock, **score.series.each, **so_far})
        )
    return pl.concat(frames, how="vertical_relaxed")


def _keys(case: Case) -> dict[str, str]:
    return {**{key: setting_text(value) for key, value in case.point.items()}, "policy": case.policy}


def runs_frame(comparison: Comparison) -> pl.DataFrame:
    """A row for each run."""
    frames = []
    for case in comparison.cases:
        metrics = {name: estimate.values for name, estimate in case.metrics.items()}
        frames.append(pl.DataFrame({**_keys(case), "seed": comparison.seeds, "digest": case.digests, **metrics}))
    return pl.concat(frames, how="vertical_relaxed")


def summary_frame(comparison: Comparison) -> pl.DataFrame:
    """A row for each case and metric."""
    rows = []
    for case in comparison.cases:
        for name, estimate in case.metrics.items():
            row = {**_keys(case), "metric": name, "mean": estimate.mean, "margin": estimate.margin}
            paired = case.differences.get(name)
            rows.append(row | {"difference": paired and paired.mean, "difference_margin": paired and paired.margin})
    return pl.DataFrame(rows, infer_schema_length=None)


def pairs_frame(comparison: Comparison) -> pl.DataFrame:
    """A row for every two policies, at each point and for each headline metric."""
    rows = [
        _keys(better) | {"other": worse.policy, "metric": metric.name, "lead": lead.mean, "margin": lead.margin}
        for metric in headlines(comparison.shown_metrics())
        for better, worse, lead in comparison.pairs(metric.name)
        if metric.is_cost
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def curve_frame(sizing: Sizing) -> pl.DataFrame:
    """A row for each policy and each value that the search tried."""
    rows = [
        {"policy": case.policy, sizing.find: point.value, "seeds": len(point.measured.values)}
        | {sizing.metric: point.measured.mean, "margin": point.measured.margin}
        for case in sizing.cases
        for point in case.curve
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
