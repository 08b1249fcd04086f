"""The centralized problem, for Gymnasium: one agent sees the whole network and makes every decision."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from bsemu.rl.engine import Episode, Problem, next_seed
from bsemu.scenario.load import Source
from bsemu.scenario.overrides import Overrides
from simclock.arrays import Array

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
