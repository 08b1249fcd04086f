"""The distributed problem, for PettingZoo: an agent for each station, which acts when the station must decide."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from bs_agent.plugins.view import ROW
from bsemu.rl.central import problem_of
from bsemu.rl.engine import Episode, next_seed
from bsemu.scenario.load import Source
from simclock.arrays import Array


class StationsEnv(AECEnv):
    """Each agent has a local observation and a local reward. The arguments are those of `CentralEnv`."""

    metadata: ClassVar = {"name": "bsemu_stations_v0", "render_modes": [], "is_parallelizable": False}

    def __init__(self, scenario: Source = "thesis", **options: Any) -> None:
        super().__init__()
        self._problem = problem = problem_of(scenario, False, **options)
        self._episode: Episode | None = None
        self._generator: np.random.Generator | None = None
        self._agent_at = [f"station_{name}" for name in problem.ids]
        self.possible_agents = [f"station_{name}" for name in problem.world.plan.ids.tolist()]
        self.render_mode = None
        mask = spaces.Box(0, 1, (len(problem.choices),), np.int8)
        observed = spaces.Dict({"observation": problem.observation_space(), "action_mask": mask})
        self.observation_spaces = dict.fromkeys(self.possible_agents, observed)
        self.action_spaces = {agent: problem.action_space() for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None or self._generator is None:
            seed = self._problem.world.scenario.seed if seed is None else seed
            self._generator = np.random.default_rng(seed)
        self._episode = episode = Episode(self._problem, next_seed(seed, self._generator))
        self.agents = agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(agents, 0.0), dict.fromkeys(agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
        blank = {"observation": np.zeros_like(episode.observation), "action_mask": np.ones_like(episode.mask)}
        self._latest = dict.fromkeys(agents, blank)
        self._select(episode, 0.0)

    def observe(self, agent: str) -> dict[str, Array]:
        """What the agent saw at its latest decision."""
        return self._latest[agent]

    def step(self, action: Any) -> None:
        episode = self._episode
        if episode is None:
            raise ResetNeeded("call reset() first")
        if episode.is_over:
            self._remove_selected(action)
            return
        episode.act(action)
        self.rewards[self.agent_selection] = self._cumulative_rewards[self.agent_selection] = 0.0
        self._select(episode, episode.local_reward[0])

    def render(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _select(self, episode: Episode, reward: float) -> None:
        if episode.is_over:
            self.truncations = dict.fromkeys(self.agents, True)
            self.infos = dict.fromkeys(self.agents, episode.results())
            self.agent_selection = self.agents[-1]
            return
        self.agent_selection = agent = self._agent_at[episode.context[ROW]]
        self.rewards[agent] = self._cumulative_rewards[agent] = reward
        self._latest[agent] = {"observation": episode.observation.copy(), "action_mask": episode.mask.copy()}
        self.infos[agent] = episode.where()

    def _remove_selected(self, action: Any) -> None:
        """PettingZoo's own helper passes over all agents for each one that it removes."""
        if action is not None:
            raise ValueError("the episode has ended, so the only valid action is None")
        agent = self.agents.pop()
        for table in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            del table[agent]
        self.agent_selection = self.agents[-1] if self.agents else agent
