"""What the periodic policies of both services share: their observations, knobs and settings."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.service import IdleRule, Setup
from bsemu.rl.models import ModelSettings, model_failure
from bsemu.scenario.services import PERIODIC_MODEL
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.jit.maths import sine
from simclock.settings import DAY_US, SECOND_US, PositiveDuration, duration

CLOCK_SIZE = 2  # numbers for the time of day
_SHORTEST_PERIOD_US = 10_000


@jit_methods
class Controls(NamedTuple):
    """Its arrays have a row for each station, in the order of the plan. An action is the knobs, then the message."""

    observations: Array
    rewards: Array
    actions: Array
    numbers: Array  # each of the host's rows' place in the plan
    knobs: int
    period_s: float
    start_of_day_us: int
    paused_at_us: Array  # one number: −1, unless the loop has been left for the actions

    def is_due(self, timer: Event) -> bool:
        """Whether all stations should now observe and act. That is when the last one's timer is first offered."""
        if self.numbers[timer["station"]] != len(self.numbers) - 1:
            return False
        if self.paused_at_us[0] < 0:
            self.paused_at_us[0] = timer["time_us"]
            return True
        self.paused_at_us[0] = -1
        actions = self.actions.flat
        for place in range(np.uint64(self.actions.size)):
            actions[place] = min(max(actions[place], np.float32(-1)), np.float32(1))
        return False

    def clock(self) -> tuple[Any, Any]:
        """The sine and cosine of the time of day."""
        angle = (self.start_of_day_us + self.paused_at_us[0]) % DAY_US * (2 * np.pi / DAY_US)
        return sine(angle), sine(angle + np.pi / 2)

    def message_size(self) -> int:
        return self.actions.shape[1] - self.knobs


def set_actions(controls: Controls, actions: Any) -> None:
    given = np.asarray(actions, np.float32)
    if given.shape != controls.actions.shape:
        raise InputError(
            f"actions: the stations' must have the shape {controls.actions.shape} together, not {given.shape}"
        )
    if np.isnan(given.min()):
        raise InputError("actions: one of them is NaN")
    controls.actions[...] = given


class PeriodicSettings(ModelSettings):
    """A model that was trained in `ParallelStationsEnv`."""

    period: PositiveDuration = duration("10s")
    """How often the stations act."""
    message_size: int = Field(0, ge=0, le=256)
    """How many numbers each sends to the adjacent stations."""

    @abstractmethod
    def knobs(self, network: CellPlan | Partition) -> int: ...

    @abstractmethod
    def wire(self, setup: Setup, partition: Partition, controls: Controls) -> Agent:
        """The policy that follows the knobs. It has the field `controls`."""

    def model_name(self) -> str:
        return PERIODIC_MODEL

    def needs_one_host(self) -> bool:
        return True

    def timer_us(self, given: State) -> int:
        return self.period

    def idle_rules(self, setup: Setup, plan: CellPlan) -> Iterator[IdleRule]:
        if self.period < _SHORTEST_PERIOD_US:
            raise InputError("period: it must be 10 ms or more")
        if setup.imperfect:
            raise InputError("backhaul: stations that act once a period need a perfect one; StationsEnv takes any")
        yield from ()

    def build(self, setup: Setup, partition: Partition) -> Agent:
        stations, knobs = partition.stations, self.knobs(partition)
        controls = Controls(
            observations=np.zeros((stations, *self.observation_shape(partition)), np.float32),
            rewards=np.zeros(stations),
            actions=np.zeros((stations, knobs + self.message_size), np.float32),
            numbers=partition.index,
            knobs=knobs,
            period_s=self.period / SECOND_US,
            start_of_day_us=partition.start_of_day_us,
            paused_at_us=np.full(1, -1),
        )
        agent = self.wire(setup, partition, controls)
        agent.memory |= Memory(whole={"controls.actions": controls.actions})
        return _ModelAgent(agent, self.model_in(partition)) if self.file else agent


class _ModelAgent(Agent):
    def __init__(self, agent: Agent, model: Any) -> None:
        super().__init__(agent.policy, agent.memory)
        self._model = model

    def answer(self) -> bool:
        controls = self.policy.controls
        try:
            set_actions(controls, self._model(controls.observations.copy()))
        except Exception as error:
            raise model_failure(f"at {controls.paused_at_us[0] / SECOND_US:.6f} s", error) from error
        return True
