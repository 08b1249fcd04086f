"""`bsemu.traffic`: the calls or flows that a scenario offers, as a log that `traffic.log_file` replays."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bs_agent.backhaul.outages import STATION_DOWN
from bs_agent.backhaul.settings import BackhaulSettings
from bs_agent.calls.traffic import ARRIVE
from bs_agent.flows import traffic as flows
from bsemu.api.options import Pathlike
from bsemu.api.outputs import check_spared, named_files, scenario_file
from bsemu.backends.interrupt import Interrupts
from bsemu.idle import build_world
from bsemu.results.files import check_writable, replacing
from bsemu.results.sheets import as_text
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides
from bsemu.world import World
from simclock.arrays import Array, grown
from simclock.errors import InputError
from simclock.events import EVENT, ORIGIN_SHIFT, PendingEvents
from simclock.settings import SECOND_US

_BATCHES_AT_ONCE = 50


def traffic(
    scenario: Source = "thesis",
    *,
    out: Pathlike,
    seed: int | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> int:
    """Write the traffic that every policy meets under this seed to a CSV file, and return its number of rows."""
    loaded, path, rows = load_scenario(scenario, seed=seed, overrides=overrides), Path(out).expanduser(), 0
    if loaded.shares_calls:
        raise InputError("a log has one station for each call, so it cannot hold those of traffic.shared_share")
    check_writable(path, overwrite)
    check_spared([*scenario_file(scenario), *named_files(loaded)], {path: None})
    with Interrupts().caught():
        # The backhaul delays what stations do, and not what users ask for.
        downs = tuple(each for each in loaded.outage if each.code() == STATION_DOWN and not each.controller)
        world = build_world(loaded).under(loaded.model_copy(update={"backhaul": BackhaulSettings(), "outage": downs}))
        ids = as_text(pl.Series("station", world.plan.ids))
        with replacing(path) as draft, draft.open("wb") as file:
            for events in _events(world):
                frame = _calls(events, ids) if loaded.traffic.has_channels else _flows(events, ids)
                frame.write_csv(file, include_header=file.tell() == 0)
                rows += len(frame)
    return rows


def _events(world: World) -> Iterator[Array]:
    """A source gives each leg's events together, so no leg is split between two of these arrays."""
    partition = world.partition(world.owners(1), 0)
    source, end_us = world.service.build(world.setup, partition).sources[-1], world.scenario.duration
    pending, step_us = PendingEvents(np.zeros(1024, EVENT), np.zeros(1, np.int64), partition.owned), partition.batch_us
    for start_us in range(0, end_us, _BATCHES_AT_ONCE * step_us):
        while not source.fill(pending, min(start_us + _BATCHES_AT_ONCE * step_us, end_us)):
            pending = pending._replace(events=grown(pending.events, 2 * len(pending.events)))
        events, pending.used[0] = pending.events[: pending.used[0]].copy(), 0
        events["station"], events["other"] = partition.index[events["station"]], partition.index[events["other"]]
        yield events


def _seconds(name: str, events: Array) -> pl.Series:
    return pl.Series(name, events["time_us"]).cast(pl.Decimal(38, 6)) / SECOND_US


def _calls(events: Array, ids: pl.Series) -> pl.DataFrame:
    """Each arrival is followed by its departure."""
    order = np.argsort(events["time_us"][events["kind"] == ARRIVE], kind="stable")
    arrivals, departures = events[events["kind"] == ARRIVE][order], events[events["kind"] != ARRIVE][order]
    call = "c" + pl.Series("call", arrivals["call"]).cast(pl.String)  # A spreadsheet would round so long a number.
    times = _seconds("start_s", arrivals), _seconds("end_s", departures)
    return pl.DataFrame([call.alias("call"), ids.gather(arrivals["station"]), *times])


def _flows(events: Array, ids: pl.Series) -> pl.DataFrame:
    events = events[np.isin(events["kind"], (flows.ARRIVE, flows.DECIDE))]
    events = events[np.argsort(events["time_us"], kind="stable")]
    origins = events["call"] >> ORIGIN_SHIFT
    others = ids.gather(events["station"].astype(np.int64) + events["other"] - origins).alias("other")
    others = others.set(pl.Series(events["kind"] == flows.ARRIVE), None)
    return pl.DataFrame(
        [ids.gather(origins), _seconds("start_s", events), pl.Series("size_mbit", events["size"]), others]
    )
