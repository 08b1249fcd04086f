"""Sorting a log on disk: first by call, to join each one's legs, and then by time. The result is kept in the cache."""

import hashlib
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from bs_agent.recordings import Log
from bsemu import __version__
from bsemu.inputs.instants import LoadTally, start_of
from bsemu.inputs.log.rows import LogRows
from bsemu.inputs.units import Remarks
from bsemu.results.files import digest_of, replacing, write_whole, writing
from cellplan.plan import CellPlan
from cellplan.radio.settings import RadioSettings
from simclock.arrays import Array
from simclock.demand import Demand
from simclock.errors import InputError
from simclock.events import ORIGIN_SHIFT
from simclock.jit.cache import cache_folder
from simclock.moments import ClockTime, format_moment, parse_moment
from simclock.settings import SECOND_US
from simclock.sources.legs import link_legs, places_in_runs
from simclock.sources.recorded import LEG, LegFile
from simclock.streams import derive

MAX_BYTES = 20_000_000_000
_FORMAT = 2  # of the cached files
_LEGS_AT_ONCE = 250_000
_LONGEST_GAP_US = 10 * SECOND_US  # between two legs of one call
_SLOW_BYTES = 20_000_000

log = logging.getLogger("bsemu")


def read_log(traffic: Any, plan: CellPlan, radio: RadioSettings, remarks: Remarks) -> tuple[Log, Demand, ClockTime]:
    folder = cache_folder() / "logs" / _key(traffic, plan)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "facts.json").exists():
            with writing(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
                _sort(traffic, plan, folder, Path(scratch))
    facts = json.loads((folder / "facts.json").read_text())
    with np.load(folder / "demand.npz") as saved:
        demand = Demand(**{name: saved[name] if saved[name].ndim else saved[name].item() for name in Demand._fields})
    remarks.notes += _notes(traffic, plan, facts)
    return (
        Log(folder / "legs", facts["legs"], facts["longest_us"], facts["is_even"]),
        demand,
        parse_moment(facts["start"]),
    )  # type: ignore[return-value]


def _key(traffic: Any, plan: CellPlan) -> str:
    path = traffic.log_file
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes")
        content = digest_of(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    keys = traffic.model_dump(include={"day_first", "ping_pong"})
    facts = __version__, _FORMAT, content, path.suffix, keys, plan.ids.tolist(), plan.aliases, plan.topology.ring_hops
    arrays = (*plan.adjacency, *plan.topology.links, *([plan.coverage.counts > 0] if plan.coverage else []))
    graphs = b"".join(array.tobytes() for array in arrays)
    return hashlib.sha256(repr(facts).encode() + graphs).hexdigest()[:32]


def _sort(traffic: Any, plan: CellPlan, folder: Path, scratch: Path) -> None:
    rows, counts, sampled = LogRows(traffic.log_file, traffic, plan), Counter[str](), []
    if traffic.log_file.stat().st_size > _SLOW_BYTES:
        log.info("Reading %s. Later runs reuse the result.", traffic.log_file)
    with (scratch / "rows").open("wb") as file:
        for legs in rows:
            legs.tofile(file)
            counts["rows"] += len(legs)
            sampled.append(legs["start_us"][::997].copy())
    if not (counts["rows"] and rows.first):
        raise InputError(f"{traffic.log_file} has no row at a station of the network")
    (zero_us, start), parts = start_of(*rows.first), -(-counts["rows"] // _LEGS_AT_ONCE)
    limits_us = np.quantile(np.concatenate(sampled) - zero_us, np.arange(1, parts) / parts)
    tally, unsorted = (
        LoadTally(plan.stations, rows.last_us - zero_us + 1, str(rows.path)),
        LegFile(scratch / "rows", counts["rows"]),
    )
    pieces = (unsorted[first : first + _LEGS_AT_ONCE] for first in range(0, len(unsorted), _LEGS_AT_ONCE))
    by_call = _regrouped(pieces, lambda legs: legs["call"] % parts, parts, scratch / "call")
    joined = (_numbered(legs, zero_us, rows, traffic, counts) for legs in by_call)
    begun = np.zeros(plan.stations)
    with replacing(folder / "legs") as draft, draft.open("wb") as file:
        for legs in _regrouped(
            joined, lambda legs: np.searchsorted(limits_us, legs["start_us"]), parts, scratch / "time"
        ):
            legs = legs[np.lexsort((legs["call"], legs["start_us"]))]
            legs.tofile(file)
            _count(legs, rows.is_calls, tally, counts)
            begun += np.bincount(legs["station"][legs["leg"] == 0], minlength=plan.stations)
    np.savez(folder / "demand.npz", **tally.demand()._asdict())
    is_even = _is_even(begun[plan.coverage.counts > 0] if plan.coverage else begun)
    facts = {**counts, "left_out": rows.left_out, "start": format_moment(start), "is_even": is_even}
    write_whole(folder / "facts.json", json.dumps(facts))


def _is_even(calls: Array) -> bool:
    """Pearson's statistic is within five standard deviations of what equal Poisson streams would give."""
    return bool(calls.var() * len(calls) <= calls.mean() * (len(calls) + 5 * np.sqrt(2 * len(calls))))


def _regrouped(pieces: Iterable[Array], part_of: Callable[[Array], Array], parts: int, stem: Path) -> Iterator[Array]:
    """The same legs, a part at a time."""
    for legs in pieces:
        numbers = part_of(legs)
        order = np.argsort(numbers, kind="stable")
        for part, own in enumerate(np.split(legs[order], np.searchsorted(numbers[order], np.arange(1, parts)))):
            with Path(f"{stem}-{part}").open("ab") as file:
                own.tofile(file)
    for part in range(parts):
        legs = np.fromfile(path := Path(f"{stem}-{part}"), LEG)
        path.unlink()
        if len(legs):
            yield legs


def _numbered(legs: Array, zero_us: int, rows: LogRows, traffic: Any, counts: Counter[str]) -> Array:
    """Give whole calls, or flows, their numbers. Nothing here depends on the order of the file's rows."""
    legs = legs[np.lexsort([legs[name] for name in ("station", "end_us", "start_us", "call")])]
    legs["start_us"] -= zero_us
    legs["end_us"] -= zero_us
    is_same = _equals_previous(legs, "call")
    is_repeat = is_same & _equals_previous(legs, "start_us") & _equals_previous(legs, "station")
    # Rows that are alike in every way are so many calls, and need a number each.
    hashes = derive(legs["call"].view(np.uint64), places_in_runs(is_repeat).view(np.uint64))
    if not rows.is_calls:
        origins = legs["station"].astype(np.int64) << ORIGIN_SHIFT
        legs["call"] = origins | (hashes >> np.uint64(64 - ORIGIN_SHIFT)).view(np.int64)
        return legs
    is_next = is_same & ~is_repeat & rows.has_ids
    goes_on = is_next & (legs["start_us"] <= np.roll(legs["end_us"], 1) + _LONGEST_GAP_US)
    counts["gaps"] += int((is_next & ~goes_on).sum())
    legs, goes_on, hashes = _merged(legs, goes_on, hashes)
    legs["start_us"] += places_in_runs(goes_on & _equals_previous(legs, "start_us"))  # No leg may take no time.
    is_near = rows.plan.can_hand_off(np.roll(legs["station"], 1), legs["station"])
    is_near &= legs["start_us"] > np.roll(legs["start_us"], 1)
    counts["jumps"] += int((goes_on & ~is_near).sum())
    link_legs(legs, goes_on & is_near, hashes, traffic.ping_pong)
    return legs


def _equals_previous(legs: Array, name: str) -> Array:
    return np.append(False, legs[name][1:] == legs[name][:-1])


def _merged(legs: Array, goes_on: Array, hashes: Array) -> tuple[Array, Array, Array]:
    """Successive rows of a call at one station, as of sectors that were merged, are one leg."""
    kept = np.flatnonzero(~(goes_on & _equals_previous(legs, "station")))
    merged = legs[kept]
    merged["end_us"] = np.maximum.reduceat(legs["end_us"], kept)
    return merged, goes_on[kept], hashes[kept]


def _count(legs: Array, is_calls: bool, tally: LoadTally, counts: Counter[str]) -> None:
    lengths_us = legs["end_us"] - legs["start_us"]
    counts.update(legs=len(legs), calls=int((legs["leg"] == 0).sum()))
    counts["longest_us"] = max(counts["longest_us"], int(lengths_us.max()))
    if is_calls:
        tally.add_spans(legs["station"], legs["start_us"], legs["end_us"], 1.0)
    else:
        tally.add_amounts(legs["station"], legs["start_us"], legs["size"].astype(float))
    counts["total"] += round(lengths_us.sum() / 1000 if is_calls else legs["size"].sum(dtype=float) * 1000)


def _notes(traffic: Any, plan: CellPlan, facts: dict[str, Any]) -> list[str]:
    mean, calls = facts["total"] / 1000 / facts["calls"], facts["calls"]
    if traffic.has_channels:
        read = f"{calls:,} calls of {mean:,.4g} s on average, and {facts['legs'] - calls:,} hand-offs"
        key, usual = "call_duration", traffic.call_duration / SECOND_US
    else:
        read, key, usual = f"{calls:,} flows of {mean:,.4g} megabits on average", "file_mb", traffic.file_mb
    remarks = {
        "left_out": "rows are at stations that the network leaves out",
        "gaps": "rows begin over 10 s after the last with their ID ended, and count as new calls",
        "jumps": "hand-offs are to a station that is neither adjacent nor an interferer, and count as new calls",
    }
    notes = [f"{traffic.log_file} has {read}. The run starts at {facts['start']}."]
    notes += [f"{facts[name]:,} {remark}." for name, remark in remarks.items() if facts.get(name)]
    if not usual / 2 <= mean <= usual * 2:
        notes.append(f"Policies take their time scale from traffic.{key}: set it near the log's mean.")
    if plan.coverage:
        notes.append("Under radio, each recorded user stands at a random point of its station.")
    return notes
