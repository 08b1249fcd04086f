"""The policy of an event-by-event environment: it writes an observation, and leaves the loop for an action."""

import logging
from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import PrivateAttr

from bs_agent.host.model import ASK, Agent
from bs_agent.host.partition import Partition
from bs_agent.metrics import Counters
from bs_agent.plugins.deciders import ExternalDecider
from bs_agent.plugins.declarations import Requests
from bs_agent.plugins.view import ROW, STATION, TIME_US, neighbourhood_of
from bs_agent.service import Setup
from bsemu.rl.models import ModelSettings, model_failure
from bsemu.scenario.services import MODEL
from cellplan.plan import CellPlan
from simclock.arrays import Array, aligned_zeros
from simclock.jit.kernel import jit_methods
from simclock.settings import SECOND_US

DECISION = np.dtype(
    [
        ("is_open", np.int64),
        ("row", np.int64),  # the host's, of the station that decides
        ("station", np.int64),  # its place in the plan
        ("time_us", np.int64),
        ("fallback", np.int64),  # the choice that stands in for an action that is masked out
        ("illegal_actions", np.int64),  # in the episode so far
        ("reward", np.float64),  # that of the view
        ("total_reward", np.float64),  # the sum of those
    ]
)

log = logging.getLogger("bsemu")


class Buffers(NamedTuple):
    """What some copies of an environment show. Each array has a row for each."""

    decisions: Array
    observations: Array  # flat
    masks: Array

    def row(self, copy: int) -> "Buffers":
        return Buffers(*(rows[copy : copy + 1] for rows in self))


@jit_methods
class ObservationWriter(NamedTuple):
    observer: Any  # has `show(view, observation, mask)`, which returns the fallback, and `show_state`
    buffers: Buffers  # with one row

    def show(self, view: Any) -> None:
        decision, context = self.buffers.decisions[0], view.neighbourhood.context
        decision["fallback"] = self.observer.show(view, self.buffers.observations[0], self.buffers.masks[0])
        decision["is_open"], decision["row"] = True, context[ROW]
        decision["station"], decision["time_us"] = context[STATION], context[TIME_US]
        decision["reward"] = view.neighbourhood.reward[0]
        decision["total_reward"] += view.neighbourhood.reward[0]


class DecisionSettings(ModelSettings):
    """A model that was trained in `StationsEnv`, `CentralEnv` or `CentralVectorEnv`."""

    wire: ClassVar[Any]  # the service's function that connects a decider to its stations

    central: bool = False
    """Whether one agent makes every decision, for the whole network's reward."""
    observation: Literal["plain", "features"] = "plain"
    """What it sees."""
    servers: bool = False
    """Calls: whether it also chooses the station of a shared call."""

    _buffers: Buffers | None = PrivateAttr(None)

    @property
    def centralized(self) -> bool:  # type: ignore[override]
        return self.central

    def model_name(self) -> str:
        return MODEL

    @abstractmethod
    def observer(self, partition: Partition) -> Any: ...

    @abstractmethod
    def state_shape(self, plan: CellPlan) -> tuple[int, int]: ...

    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """No number in an observation lies outside these."""

    @abstractmethod
    def choices(self, channels: int) -> list[int]:
        """What each action stands for."""

    @abstractmethod
    def cost(self, setup: Setup, counters: Counters) -> float:
        """Minus the whole network's reward so far."""

    def new_buffers(self, network: CellPlan | Partition, copies: int) -> Buffers:
        observations = aligned_zeros((copies, int(np.prod(self.observation_shape(network)))), np.float32)
        masks = np.zeros((copies, len(self.choices(network.channels))), np.int8)
        return Buffers(aligned_zeros((copies,), DECISION), observations, masks)

    def writing_to(self, buffers: Buffers) -> "DecisionSettings":
        """The buffers must be blank, since an observer rewrites only what has changed."""
        settings = self.model_copy()
        settings._buffers = buffers
        return settings

    def build(self, setup: Setup, partition: Partition) -> Agent:
        buffers = self._buffers or self.new_buffers(partition, 1)
        decider = ExternalDecider(np.full(partition.owned, ASK), ObservationWriter(self.observer(partition), buffers))
        requests = Requests(releases=self.releases, features=self.observation == "features", servers=self.servers)
        agent = self.wire(setup, partition, neighbourhood_of(partition, self.central), decider, requests)
        return agent if self._buffers else _ModelAgent(agent, self, partition)


class _ModelAgent(Agent):
    def __init__(self, agent: Agent, settings: DecisionSettings, partition: Partition) -> None:
        super().__init__(agent.policy, agent.memory)
        self._model, self._ids = settings.model_in(partition), partition.ids
        self._choices, buffers = settings.choices(partition.channels), agent.policy.decider.window.buffers
        self._has_warned = False
        self._decision, self._mask = buffers.decisions[0], buffers.masks[0]
        self._observation = buffers.observations.reshape(settings.observation_shape(partition))

    def answer(self) -> bool:
        row = self._decision["row"]
        try:
            action = self._model(self._observation.copy(), self._mask.astype(bool))
            action = action.item() if hasattr(action, "item") else action
            if not 0 <= action < len(self._choices):
                raise ValueError(f"action {action} is not from 0 to {len(self._choices) - 1}")
            choice = self._choices[action] if self._mask[action] else self._decision["fallback"]
        except Exception as error:
            where = f"station {self._ids[row]} at {self._decision['time_us'] / SECOND_US:.6f} s"
            raise model_failure(where, error) from error
        if not (self._mask[action] or self._has_warned):
            log.warning("the model chose an action that is masked out, which blocks an arriving call or moves none")
            self._has_warned = True
        self.policy.decider.answers[row] = choice
        return True
