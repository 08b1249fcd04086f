"""The least mean transfer time on two or three stations, by relative value iteration on the uniformised chain.

It bounds every policy that does not know file sizes. A station's state is its users at each peak rate, up to a limit
on their total; the limit is raised until the answer has settled.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bs_agent.flows.overload import least_highest_load
from controller.flows.bench import Bench, World
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.jit.kernel import inline, kernel

MAX_STATIONS = 3
_MAX_KINDS = MAX_STATIONS  # a centre, and a zone shared with each of the others
_FIRST_LIMIT = 6
_GROWTH = 1.3


@dataclass(frozen=True)
class Optimum:
    transfer_time_s: float
    limit: int  # on the users at one station
    change: float  # relative to the limit before. Above the tolerance, the true optimum is somewhat higher.


class _Chain(NamedTuple):
    """Tables are by station, its own state and kind of user. The network's state is a sum of strides."""

    sizes: Array
    users: Array
    arrive: Array  # how the network's state changes; 0 where the station is full
    leave: Array
    leave_chances: Array
    routes: Array  # per zone: a station and a kind, twice; the same twice for a centre
    arrive_chances: Array


def optimum(world: World, *, tolerance: float = 0.001, most_states: int = 5_000_000) -> Optimum:
    if world.plan.stations > MAX_STATIONS:
        raise InputError(f"network: the exact optimum is for {MAX_STATIONS} stations at most")
    services, routes, arrivals = _zones(Bench(world))
    _check_stable(services, routes, arrivals)
    best, limit = None, _FIRST_LIMIT
    while math.prod(math.comb(limit + len(rates), limit) for rates in services) <= most_states:
        time_s = _mean_users(_chain(services, routes, arrivals, limit), tolerance / 4) / arrivals.sum()
        best = Optimum(float(time_s), limit, float(1 - best.transfer_time_s / time_s) if best else 1.0)
        if best.change < tolerance:
            break
        limit = round(limit * _GROWTH)
    if best is None:
        raise InputError(f"most_states: {most_states:,} is too few for {_FIRST_LIMIT} users at each station")
    return best


def _zones(bench: Bench) -> tuple[list[Array], Array, Array]:
    """Each station's service rates; and for each zone with traffic, its route and its arrivals per second."""
    arrivals, rates = bench.arrivals_per_second(), bench.table.peak_mbps / bench.traffic.file_mb
    services = [np.unique(row[used]) for row, used in zip(rates, arrivals > 0, strict=True)]
    kinds = np.array([np.searchsorted(*pair) for pair in zip(services, rates, strict=True)])
    others = np.column_stack([np.arange(len(rates)), bench.others])
    far_kinds = np.column_stack([kinds[:, 0], bench.from_other_side(kinds[:, 1:])])
    zones = np.nonzero((arrivals > 0) & (others >= others[:, :1]))
    routes = np.column_stack([zones[0], kinds[zones], others[zones], far_kinds[zones]])
    return services + [np.empty(0)] * (MAX_STATIONS - len(services)), routes, arrivals[zones]


def _check_stable(services: list[Array], routes: Array, arrivals: Array) -> None:
    if len(routes) == 0:
        raise InputError("traffic: there is none, and so no transfer time")
    rates = np.array([[services[station][kind] for station, kind in route.reshape(2, 2)] for route in routes])
    if least_highest_load(np.zeros(MAX_STATIONS), routes[:, ::2].T, arrivals / rates.T)[0] >= 1:
        raise InputError("traffic: the network is overloaded under every policy")


def _chain(services: list[Array], routes: Array, arrivals: Array, limit: int) -> _Chain:
    states = [
        [counts for counts in itertools.product(range(limit + 1), repeat=len(rates)) if sum(counts) <= limit]
        for rates in services
    ]
    sizes = np.array([len(each) for each in states])
    steps_per_second = arrivals.sum() + sum(rates.max(initial=0) for rates in services)
    shape = (MAX_STATIONS, sizes.max(), _MAX_KINDS)
    arrive, leave = np.zeros((2, *shape), np.int64)
    chain = _Chain(sizes, np.zeros(shape[:2]), arrive, leave, np.zeros(shape), routes, arrivals / steps_per_second)
    for station, rates in enumerate(services):
        numbers = {counts: number for number, counts in enumerate(states[station])}
        stride = sizes[station + 1 :].prod()
        for counts, number in numbers.items():
            chain.users[station, number] = sum(counts)
            for kind in np.flatnonzero(counts).tolist():
                fewer = numbers[(*counts[:kind], counts[kind] - 1, *counts[kind + 1 :])]
                leave[station, number, kind] = (fewer - number) * stride
                arrive[station, fewer, kind] = (number - fewer) * stride
                chain.leave_chances[station, number, kind] = rates[kind] * counts[kind] / sum(counts) / steps_per_second
    return chain


def _mean_users(chain: _Chain, tolerance: float) -> float:
    """Iterate until the least and the greatest gain, between which the optimum lies, agree."""
    values, improved = np.zeros((2, chain.sizes.prod()))
    sweep = _sweep.bind(chain, values, improved)
    while True:
        least, greatest = sweep(chain, values, improved)
        if greatest - least <= 2 * tolerance * least:
            return (least + greatest) / 2
        values, improved = improved, values


@kernel
def _sweep(chain: _Chain, values: Array, improved: Array) -> tuple[float, float]:
    least, greatest, state = np.inf, -np.inf, 0
    for first in range(chain.sizes[0]):
        for second in range(chain.sizes[1]):
            for third in range(chain.sizes[2]):
                gain = _gain(chain, values, state, (first, second, third))
                improved[state] = values[state] + gain - values[0]
                least, greatest = min(least, gain), max(greatest, gain)
                state += 1
    return least, greatest


@inline
def _gain(chain: _Chain, values: Array, state: int, own: tuple[int, int, int]) -> Any:
    """The cost of one step, and the expected change in value under the best choices."""
    gain, value = 0.0, values[state]
    for station in range(MAX_STATIONS):
        gain += chain.users[station, own[station]]
        for kind in range(_MAX_KINDS):
            after = values[np.uint64(state + chain.leave[station, own[station], kind])]
            gain += chain.leave_chances[station, own[station], kind] * (after - value)
    for zone in range(len(chain.routes)):
        here = chain.arrive[chain.routes[zone, 0], own[chain.routes[zone, 0]], chain.routes[zone, 1]]
        there = chain.arrive[chain.routes[zone, 2], own[chain.routes[zone, 2]], chain.routes[zone, 3]]
        # A full station is no choice, or losing the flow there would be the best one.
        after = min(values[np.uint64(state + (here or there))], values[np.uint64(state + (there or here))])
        gain += chain.arrive_chances[zone] * (after - value)
    return gain
