"""The PettingZoo Parallel environment."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from bs_agent.host.event_loop import Status
from bsemu.rl.engine import Episode, PickledWhole, Problem, Seeds
from bsemu.rl.models import LARGEST
from bsemu.rl.periodic.policy import Controls, set_actions
from bsemu.scenario.load import Source
from bsemu.scenario.overrides import Overrides
from bsemu.scenario.services import PERIODIC_MODEL
from simclock.arrays import Array
from simclock.errors import InputError

ByAgent = dict[str, Any]


class ParallelStationsEnv(PickledWhole, ParallelEnv):
    """Once a `period`, every station sets its knobs, and sends `message_size` numbers to the adjacent stations."""

    metadata: ClassVar = {"name": "bsemu_parallel_stations_v0", "render_modes": []}

    def __init__(
        self,
        scenario: Source = "thesis",
        overrides: Overrides = (),
        period: str = "10s",
        *,
        message_size: int = 0,
        releases: bool = True,
        render_mode: None = None,
    ) -> None:
        keys = {"period": period, "message_size": message_size, "releases": releases}
        self.problem = problem = Problem(scenario, overrides, PERIODIC_MODEL, **keys)
        self.render_mode = render_mode
        self.possible_agents = agents = [f"station_{name}" for name in problem.ids]
        self.agents: list[str] = []
        action_shape = (problem.settings.knobs(problem.world.plan) + message_size,)
        self.observation_spaces = dict.fromkeys(agents, spaces.Box(-1, LARGEST, problem.shape, np.float32))
        self.action_spaces = {agent: spaces.Box(-1, 1, action_shape, np.float32) for agent in agents}
        self.state_space = spaces.Box(-1, LARGEST, (len(agents), *problem.shape), np.float32)
        self._seeds, self._never = Seeds(problem.world.scenario.seed), dict.fromkeys(agents, False)
        self._actions_in = itemgetter(*agents, agents[0])  # The last makes it a tuple for one agent too.
        self._controls: Controls | None = None

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._episode = Episode(self.problem, self._seeds.next(seed), self.problem.settings)
        self._controls = self._episode.host.model.agent.policy.controls
        self._episode.run_on()
        self.agents = list(self.possible_agents)
        return dict(zip(self.agents, self.state(), strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Array] | Array) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """The actions are by agent, or an array with a row for each."""
        agents, controls = self.agents, self._controls
        if not (agents and controls):
            raise ResetNeeded("call reset() first")
        set_actions(controls, actions if isinstance(actions, np.ndarray) else self._stacked(actions))
        if self._episode.run_on():
            truncations, infos = self._never.copy(), {agent: {} for agent in agents}  # type: ignore[var-annotated]
        else:
            results, self.agents = self._finish(), []
            truncations, infos = dict.fromkeys(agents, True), {agent: results.copy() for agent in agents}
        observations = dict(zip(agents, controls.observations.copy(), strict=False))
        return (
            observations,
            dict(zip(agents, controls.rewards.tolist(), strict=False)),
            self._never.copy(),
            truncations,
            infos,
        )

    def state(self) -> Array:
        """Every station's observation, for a central critic."""
        if not self._controls:
            raise ResetNeeded("call reset() first")
        return self._controls.observations.copy()

    def render(self) -> None:
        pass

    def _stacked(self, actions: Mapping[str, Array]) -> Array:
        try:
            return np.array(self._actions_in(actions)[:-1], np.float32)
        except KeyError as error:
            raise InputError(f"actions: there is none for {error}") from None
        except ValueError:
            raise InputError(f"actions: each must have the shape {self.action_space(self.agents[0]).shape}") from None

    def _finish(self) -> dict[str, Any]:
        """The results are those up to the scenario's end. The last observation and reward are at the period's."""
        results, after_us = self._episode.results(), self.problem.world.scenario.duration + self.problem.settings.period
        while self._episode.host.advance(after_us) is Status.BUSY:
            pass
        return results
