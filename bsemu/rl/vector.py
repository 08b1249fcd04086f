"""Several copies of the centralized problem, stepped together."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bsemu.rl.central import Info, problem_of
from bsemu.rl.engine import Episode, next_seed
from bsemu.scenario.load import Source
from simclock.arrays import Array
from simclock.errors import InputError


class CentralVectorEnv(VectorEnv):
    """Copy i plays what a `CentralEnv` would with `seed + i`. One that has ended is reset at its next step."""

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, scenario: Source = "thesis", **options: Any) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        self._problem = problem_of(scenario, True, **options)
        self._episodes: list[Episode] = []
        self._generators: list[np.random.Generator] = []
        self.num_envs = num_envs
        self.single_observation_space = self._problem.observation_space()
        self.single_action_space = self._problem.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._everywhere = np.ones(num_envs, bool)

    def reset(self, *, seed: int | list[int] | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if seed is None and self._generators:
            seeds = [next_seed(None, generator) for generator in self._generators]
        else:
            first = self._problem.world.scenario.seed if seed is None else seed
            seeds = list(range(first, first + self.num_envs)) if np.isscalar(first) else list(first)  # type: ignore
            if len(seeds) != self.num_envs:
                raise InputError(f"seed: give one number, or {self.num_envs}")
            self._generators = [np.random.default_rng(each) for each in seeds]
        self._episodes = [Episode(self._problem, each) for each in seeds]
        return self._observations(), self._masks()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        if not self._episodes:
            raise ResetNeeded("call reset() first")
        rewards, (never, ended) = np.zeros(self.num_envs), np.zeros((2, self.num_envs), bool)
        info: Info = {}
        for place, (episode, action) in enumerate(zip(self._episodes, np.asarray(actions).tolist(), strict=True)):
            if episode.is_over:
                self._episodes[place] = Episode(self._problem, next_seed(None, self._generators[place]))
                continue
            episode.act(action)
            rewards[place] = episode.network_reward()
            if episode.is_over:
                ended[place] = True
                self._add_info(info, {"results": None}, place)
                info["results"][place] = episode.results()
        return self._observations(), rewards, never, ended, info | self._masks()

    def action_masks(self) -> Array:
        return self._masks()["action_mask"].astype(bool)

    def _observations(self) -> Array:
        return np.array([episode.observation for episode in self._episodes])

    def _masks(self) -> Info:
        masks = np.array([episode.mask for episode in self._episodes])
        return {"action_mask": masks, "_action_mask": self._everywhere.copy()}
