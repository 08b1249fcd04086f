"""Results as tables for programs."""

from collections.abc import Mapping, Sequence

import polars as pl

from bs_agent.metrics import Reading, Span
from bsemu.results.comparison import Case, Comparison
from bsemu.results.measure import by_station, headlines, reading_columns, shown_metrics
from bsemu.results.run import RunResult
from bsemu.results.text import setting_text
from bsemu.scenario.model import Scenario
from simclock.arrays import Array
from simclock.moments import clock_after
from simclock.settings import SECOND_US


def station_frame(
    scenario: Scenario, ids: Array, positions: Array, sides: Mapping[str, tuple[Sequence[Reading], Span]]
) -> pl.DataFrame:
    metrics = headlines(shown_metrics(scenario))
    places = {"station": ids, "x": positions[:, 0], "y": positions[:, 1]}
    frames = [
        pl.DataFrame(
            {"side": side} | places | by_station(metrics, span) | reading_columns(readings, span), nan_to_null=True
        )
        for side, (readings, span) in sides.items()
    ]
    return pl.concat(frames, how="diagonal_relaxed")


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
