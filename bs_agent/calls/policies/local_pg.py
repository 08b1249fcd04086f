"""Stations that learn by policy gradient from local rewards.

This is the distributed estimator of Combes et al. (2013, equations 15 and 16) applied to channel allocation,
with a baseline, a potential, and weights averaged between neighbours. See docs/policies.md.
"""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.calls.borrowing import MOST_HOLDERS, Borrower
from bs_agent.calls.features import FEATURES, STARTING_WEIGHTS, Features, features_for
from bs_agent.calls.moves import NO_MOVE
from bs_agent.calls.policy import CallPolicySettings, call_policy
from bs_agent.calls.spectrum import NO_CHANNEL, Spectrum
from bs_agent.calls.traffic import LEAVE
from bs_agent.measures import Reading, Tally
from bs_agent.model import Agent, Memory
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.state import State
from bs_agent.weights import LEARNER_READINGS, LearnerSettings
from cellplan.graph import Graph
from cellplan.plan import CellPlan
from simclock.arrays import Array, aligned_zeros
from simclock.errors import RunError
from simclock.events import Event, key_of
from simclock.kernel import inline
from simclock.lanes import below, put, root, row16, row64, total, where, zeros16
from simclock.maths import count_bits, exp
from simclock.settings import MINUTE_US, PositiveDuration, duration
from simclock.streams import CHOICES, Key, one_of, stream, uniform

# A station with e eligible channels has the potential −sum(_SCARCITY[e:]), in thousandths of a blocked call.
_SCARCITY = (400, 220, 140, 90, 60, 40, 20, 15, 15)
_BASELINE_US = 30 * MINUTE_US
_SQUARE_WEIGHT = 0.002
_TINY = np.float32(1e-15)  # Keeps idle lanes from decaying to subnormal numbers, which are slow.
_CHOICE, _NEIGHBOUR = range(2)

HISTORY = np.dtype(
    [
        ("last_us", np.int64),
        ("steps", np.int64),
        ("blocked", np.int64),
        ("scarcity", np.int64),
        ("reward_per_us", np.float64),
    ]
)


@call_policy
class LocalPg(NamedTuple):
    key: Key
    step: float
    averaging: float
    forgetting_per_us: float
    features: Features
    interferers: Graph
    weights: Array  # reported
    traces: Array  # per station: the eligibility trace z, and the mean square of the gradient
    history: Array
    odds: Array
    borrower: Borrower

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        if self.step == 0:
            return
        station = event["station"]
        history = self.history[station]
        elapsed_us = event["time_us"] - history["last_us"]
        blocked, scarcity = _survey(spectrum, station)
        surprise = np.int32(history["blocked"] - blocked) - history["reward_per_us"] * elapsed_us
        advantage = surprise + (history["scarcity"] - scarcity) * 0.001
        history["reward_per_us"] += surprise / (_BASELINE_US + elapsed_us)
        history["last_us"], history["blocked"], history["scarcity"] = event["time_us"], blocked, scarcity
        history["steps"] += 1

        trace, square = row16(self.traces, (station, 0)), row16(self.traces, (station, 1))
        gradient = trace * np.float32(advantage)
        square += (gradient * gradient - square) * np.float32(max(_SQUARE_WEIGHT, 1 / history["steps"]))
        weights = row16(self.weights, station) + gradient * np.float32(self.step) / root(
            square + np.float32(1e-12)
        )
        neighbour = row16(self.weights, _any_interferer(self.interferers, station, key_of(event, self.key)))
        put(self.weights, station, weights + (neighbour - weights) * np.float32(self.averaging))
        put(self.traces, (station, 0), trace * np.float32(exp(-elapsed_us * self.forgetting_per_us)) + _TINY)
        put(self.traces, (station, 1), square)

    def choose_take(self, spectrum: Spectrum, event: Event, count: int) -> Any:
        return self.draw(spectrum, event, count, 0)

    def choose_release(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> Any:
        if event["step"] == LEAVE and spectrum.eligible_at(event["other"]) == 0:
            count = _keep_those_that_help(spectrum, event["other"], count)
        return self.draw(spectrum, event, count, 1)

    def move_before(self, spectrum: Spectrum, arrival: Event) -> tuple[Any, Any, Any]:
        return self.borrower.next_move(spectrum, arrival)

    def move_after(self, spectrum: Spectrum, departure: Event) -> tuple[Any, Any, Any]:
        return NO_MOVE

    def draw(self, spectrum: Spectrum, event: Event, count: int, holding: int) -> Any:
        """Draw a channel to take from softmax(θ·f), or one to give up from softmax(−θ·f); add ∇log π to z."""
        if count == 1:
            return spectrum.candidates[0]
        station, values, sign = event["station"], self.features.values, np.float32(1 - 2 * holding)
        self.features.describe(spectrum, station, count, holding)
        weights = row16(self.weights, station) * sign
        best = np.float32(-np.inf)
        for place in range(count):
            self.odds[place] = total(weights * row16(values, place))
            best = max(best, self.odds[place])
        mass, mean = np.float32(0), zeros16()
        for place in range(count):
            odds = np.float32(exp(max(self.odds[place] - best, -40.0)))
            mass += odds
            mean += row16(values, place) * odds
            self.odds[place] = mass
        drawn, chosen = uniform(key_of(event, self.key), _CHOICE) * mass, 0
        for place in range(count - 1):
            chosen += self.odds[place] < drawn
        put(
            self.traces,
            (station, 0),
            row16(self.traces, (station, 0)) + (row16(values, chosen) - mean / mass) * sign,
        )
        return spectrum.candidates[chosen]


@inline
def _survey(spectrum: Spectrum, station: Any) -> tuple[Any, Any]:
    """The calls blocked so far at a station and its interferers, and how short of channels they are."""
    blocked = scarcity = np.int64(0)
    for part in spectrum.near.parts_of(station):
        block, near = spectrum.near.blocks[part], spectrum.near.masks[part, 0]
        blocked += np.int64(total(where(near, row64(spectrum.blocked, block), 0)))
        eligible = row64(spectrum.eligible, block)
        for channels in range(len(_SCARCITY)):
            scarcity += _SCARCITY[channels] * count_bits(below(eligible, channels + 1) & near)
    return blocked, scarcity


@inline
def _any_interferer(interferers: Graph, station: Any, key: Key) -> Any:
    first = np.int64(interferers.starts[station])
    count = interferers.starts[np.int64(station) + 1] - first
    return interferers.members[first + one_of(count, key, _NEIGHBOUR)] if count else station


@inline
def _keep_those_that_help(spectrum: Spectrum, target: Any, count: int) -> int:
    """Hand-off look-ahead: keep the candidates whose release gives the target a channel, if there are any."""
    kept = 0
    for place in range(count):
        if spectrum.users_near(target, spectrum.candidates[place]) == 1:
            spectrum.candidates[kept] = spectrum.candidates[place]
            kept += 1
    return kept if kept else count


class _LocalPgAgent(Agent):
    def readings(self) -> Tally:
        policy = self.policy
        weights = policy.weights[: len(policy.history), : len(FEATURES)].copy()
        if not np.isfinite(weights).all():
            raise RunError("local-pg has diverged: a weight is not finite. Lower policy.step.")
        return {
            "local_reward": policy.history["reward_per_us"] * MINUTE_US,
            "weight_norm": np.linalg.norm(weights, axis=1),
            "gradient_norm": np.sqrt(policy.traces[:, 1].sum(axis=1)),
            "weight": weights,
        }


class LocalPgSettings(CallPolicySettings, LearnerSettings):
    """Each station learns a softmax over channels by policy gradient, from the blocking around it."""

    readings: ClassVar = (*LEARNER_READINGS, Reading("weight", "gauge", "Each feature's weight.", FEATURES))
    portable: ClassVar[bool] = True

    init: Literal["prior", "zero"] = "prior"
    """The starting weights."""
    step: float | None = Field(None, ge=-100, le=100)
    """The step size; by default it suits the starting weights. A negative one reverses the gradient."""
    memory: PositiveDuration = duration("12s")
    """How long a choice is credited with what follows."""
    averaging: float = Field(0.1, ge=0, le=1)
    """How far the weights move to those of a random interferer at each event."""
    borrow: Literal["none", "handoffs", "all"] = "none"
    """Which calls, rather than be blocked, may have interferers move their calls to clear a channel."""

    def reach(self, reuse_distance: int) -> int:
        """With borrowing, a station that this one reads can be moved by one that is a range further off."""
        return (2 if self.borrow == "none" else 3) * (reuse_distance - 1)

    def most_moves(self) -> int:
        return 0 if self.borrow == "none" else MOST_HOLDERS

    def learned(self, state: State) -> Array:
        return state.rows["weights"]

    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        return (16,)

    def build(self, setup: Setup, piece: Piece) -> Agent:
        step = self.step if self.step is not None else 0.2 if self.init == "zero" else 0.03
        interferers = piece.within(piece.reuse_distance - 1)
        policy = LocalPg(
            key=stream(setup.seed, CHOICES),
            step=0.0 if self.frozen else float(step),
            averaging=self.averaging,
            forgetting_per_us=1 / self.memory,
            features=features_for(piece),
            interferers=interferers,
            weights=aligned_zeros((piece.heard, 16), np.float32),
            traces=aligned_zeros((piece.own, 2, 16), np.float32),
            history=np.zeros(piece.own, HISTORY),
            odds=np.zeros(piece.channels, np.float32),
            borrower=Borrower(
                self.borrow == "all" and not self.guard,
                interferers,
                np.zeros(piece.channels),
                np.full(1, NO_CHANNEL),
            ),
        )
        if "weights" in piece.given.rows:
            policy.weights[:] = piece.given.rows["weights"][: piece.heard]
        elif self.init == "prior":
            policy.weights[:, : len(FEATURES)] = STARTING_WEIGHTS
        memory = Memory(reported={"weights": policy.weights}, private={"traces": policy.traces})
        return _LocalPgAgent(policy, memory | Memory.of_fields(policy.history, "learner."))
