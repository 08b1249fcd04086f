"""The distributed problem, for PettingZoo: an agent for each station, which acts when the station must decide."""

import operator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from bsemu.rl.copies import Copies
from bsemu.rl.engine import Problem
from bsemu.scenario.load import Source
from simclock.arrays import Array
from simclock.settings import SECOND_US


class _Unlisted(dict[str, Any]):
    """The first `info`. TorchRL fails at an episode's results, unless `items` is empty here and it takes no `info`."""

    def items(self) -> Any:
        return {}.items()

    def __reduce__(self) -> Any:
        return type(self), ({key: self[key] for key in self},)


class StationsEnv(AECEnv):
    """Each agent has a local observation and a local reward. The arguments are those of `CentralEnv`."""

    metadata: ClassVar = {"name": "bsemu_stations_v0", "render_modes": [], "is_parallelizable": False}

    def __init__(self, scenario: Source = "thesis", **options: Any) -> None:
        super().__init__()
        self._copies = copies = Copies(1, scenario, False, **options)
        self._is_over = False
        self.possible_agents = [f"station_{name}" for name in copies.problem.ids]
        self.render_mode = None
        mask = spaces.Box(0, 1, copies.masks.shape[1:], np.int8)
        observed = spaces.Dict({"observation": copies.observation_space(), "action_mask": mask})
        self.observation_spaces = dict.fromkeys(self.possible_agents, observed)
        self.action_spaces = {agent: copies.action_space() for agent in self.possible_agents}
        self.state_space = copies.state_space()

    @property
    def problem(self) -> Problem:
        return self._copies.problem

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        copies = self._copies
        copies.reset(0, seed)
        self.agents = agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(agents, 0.0), dict.fromkeys(agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
        blank = {"observation": np.zeros_like(copies.observations[0]), "action_mask": np.ones_like(copies.masks[0])}
        self._latest = dict.fromkeys(agents, blank)
        self._select(is_first=True)

    def observe(self, agent: str) -> dict[str, Array]:
        """What the agent saw at its latest decision."""
        return self._latest[agent]

    def state(self) -> Array:
        """A row for each station, for a central critic."""
        return self._copies.states()[0]

    def step(self, action: Any) -> None:
        if self._is_over:
            self._remove_selected(action)
            return
        self._copies.actions[0] = operator.index(action)
        self._copies.step()
        self.rewards[self.agent_selection] = self._cumulative_rewards[self.agent_selection] = 0.0
        self._select(is_first=False)

    def render(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _select(self, is_first: bool) -> None:
        copies = self._copies
        is_open, _, station, time_us, _, _, reward, _ = copies.decisions.item(0)
        self._is_over = not is_open
        if self._is_over:
            self.truncations = dict.fromkeys(self.agents, True)
            results = copies.results(0)
            self.infos = {agent: results.copy() for agent in self.agents}
            self.agent_selection = self.agents[-1]
            return
        self.agent_selection = agent = self.possible_agents[station]
        self.rewards[agent] = self._cumulative_rewards[agent] = 0.0 if is_first else reward
        self._latest[agent] = {"observation": copies.observations[0].copy(), "action_mask": copies.masks[0].copy()}
        info = {"station": station, "time_s": time_us / SECOND_US}
        self.infos[agent] = _Unlisted(info) if is_first else info

    def _remove_selected(self, action: Any) -> None:
        """PettingZoo's own helper passes over all agents for each one that it removes."""
        if action is not None:
            raise ValueError("the episode has ended, so the only valid action is None")
        agent = self.agents.pop()
        for table in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            del table[agent]
        self.agent_selection = self.agents[-1] if self.agents else agent
