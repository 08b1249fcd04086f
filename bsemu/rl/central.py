"""The centralized problem, for Gymnasium: one agent sees the whole network and makes every decision."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bsemu.rl.engine import Episode, Problem, next_seed
from bsemu.scenario.load import Source
from bsemu.scenario.overrides import Overrides
from simclock.arrays import Array
from simclock.errors import InputError

Info = dict[str, Any]


def problem_of(
    scenario: Source,
    whole: bool,
    /,
    *,
    overrides: Overrides = (),
    releases: bool = True,
    strict: bool = False,
    render_mode: None = None,
) -> Problem:
    """These keywords are the options of every environment.

    Without `releases`, only arrivals are decided. With `strict`, an action that is masked out raises RunError.
    """
    return Problem(scenario, overrides, whole, releases, strict)


class CentralEnv(gymnasium.Env):
    """An episode is one run of the scenario, whose policy is left out. See `problem_of` for the options."""

    def __init__(self, scenario: Source = "thesis", **options: Any) -> None:
        self._problem = problem_of(scenario, True, **options)
        self._episode: Episode | None = None
        self.observation_space = self._problem.observation_space()
        self.action_space = self._problem.action_space()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if seed is None and self._np_random is None:
            seed = self._problem.world.scenario.seed
        super().reset(seed=seed)
        self._episode = episode = Episode(self._problem, next_seed(seed, self.np_random))
        return episode.observation.copy(), _info(episode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        episode = self._current()
        episode.act(action)
        return episode.observation.copy(), episode.network_reward(), False, episode.is_over, _info(episode)

    def action_masks(self) -> Array:
        """The legal actions, where sb3-contrib looks for them."""
        return self._current().mask.astype(bool)

    def _current(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("call reset() first")
        return self._episode


def _info(episode: Episode) -> Info:
    info = episode.results() if episode.is_over else episode.where()
    info["action_mask"] = episode.mask.copy()
    return info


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
