"""The centralized problem, for Gymnasium: one agent makes every decision, for the whole network's reward."""

import operator
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bsemu.rl.copies import Copies
from bsemu.rl.engine import Problem
from bsemu.scenario.load import Source
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.settings import SECOND_US

Info = dict[str, Any]


class CentralEnv(gymnasium.Env):
    """An episode is one run of the scenario, whose policy is left out. docs/environments.md lists the options."""

    def __init__(self, scenario: Source = "thesis", **options: Any) -> None:
        self._copies = copies = Copies(1, scenario, True, **options)
        self._total_reward = 0.0
        self.observation_space, self.action_space = copies.observation_space(), copies.action_space()
        self.state_space = copies.state_space()

    @property
    def problem(self) -> Problem:
        return self._copies.problem

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=self.problem.world.scenario.seed if seed is None and self._np_random is None else seed)
        self._copies.reset(0, seed)
        self._total_reward = 0.0
        return self._copies.observations[0].copy(), self._info(self._copies.decisions.item(0))

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        copies = self._copies
        copies.actions[0] = operator.index(action)
        copies.step()
        decision = copies.decisions.item(0)
        reward, self._total_reward = decision[-1] - self._total_reward, decision[-1]
        return copies.observations[0].copy(), reward, False, not decision[0], self._info(decision)

    def action_masks(self) -> Array:
        """The legal actions, where sb3-contrib looks for them."""
        self._copies.check_started()
        return self._copies.masks[0].astype(bool)

    def state(self) -> Array:
        """A row for each station, for a critic."""
        return self._copies.states()[0]

    def _info(self, decision: tuple[Any, ...]) -> Info:
        copies, (is_open, _, station, time_us, *_) = self._copies, decision
        info = {"station": copies.problem.ids[station], "time_s": time_us / SECOND_US} if is_open else copies.results(0)
        info["action_mask"] = copies.masks[0].copy()
        return info


class CentralVectorEnv(VectorEnv):
    """Copy i plays what a `CentralEnv` would with `seed + i`. One that has ended is reset at its next step.

    Without `copy`, the observations are not the caller's to keep or change: the next step overwrites them.
    """

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, scenario: Source = "thesis", *, copy: bool = True, **options: Any) -> None:
        self._copies = copies = Copies(num_envs, scenario, True, **options)
        self.num_envs, self.copy = num_envs, copy
        self.single_observation_space, self.single_action_space = copies.observation_space(), copies.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.single_state_space = copies.state_space()
        self._total_reward, self._has_ended = np.zeros(num_envs), np.zeros(num_envs, bool)

    @property
    def problem(self) -> Problem:
        return self._copies.problem

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        """`seed` is one number, or a number or None for each copy. `options["reset_mask"]` flags those to reset."""
        places = range(self.num_envs)
        seeds = list(seed) if np.ndim(seed) else [None if seed is None else seed + place for place in places]
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if len(seeds) != self.num_envs:
            raise InputError(f"seed: give one number, or {self.num_envs}")
        if (chosen.shape, chosen.dtype) != ((self.num_envs,), bool):
            raise InputError(f"reset_mask: give {self.num_envs} booleans")
        for place in np.flatnonzero(chosen).tolist():
            self._reset(place, seeds[place])
        self._copies.check_started()
        return self._observations(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        copies, given = self._copies, np.asarray(actions)
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iub":
            raise InputError(
                f"actions: give {self.num_envs} whole numbers, not {given.dtype} of the shape {given.shape}"
            )
        copies.actions[:] = given
        info: Info = {}
        fresh = []
        for place in copies.step():
            if self._has_ended[place]:
                self._reset(place, None)
                fresh.append(place)
                continue
            self._has_ended[place] = True
            self._add_info(info, {"results": None}, place)
            info["results"][place] = copies.results(place)
        total_reward = copies.decisions["total_reward"].copy()
        if fresh:
            total_reward[fresh] = 0  # The cost before the first decision comes with the next step.
        rewards, self._total_reward = total_reward - self._total_reward, total_reward
        return self._observations(), rewards, np.zeros(self.num_envs, bool), self._has_ended.copy(), info | self._info()

    def action_masks(self) -> Array:
        self._copies.check_started()
        return self._copies.masks.astype(bool)

    def state(self) -> Array:
        """`CentralEnv.state` of each copy."""
        return self._copies.states()

    def _reset(self, place: int, seed: int | None) -> None:
        self._copies.reset(place, seed)
        self._total_reward[place], self._has_ended[place] = 0, False

    def _observations(self) -> Array:
        if self.copy:
            return self._copies.observations.copy()
        observations = self._copies.observations.view()
        observations.flags.writeable = False
        return observations

    def _info(self) -> Info:
        return {"action_mask": self._copies.masks.copy(), "_action_mask": np.ones(self.num_envs, bool)}
