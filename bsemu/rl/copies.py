"""Copies of an event-by-event environment, stepped together in compiled code. A single environment is one copy."""

import logging
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from bs_agent.host.event_loop import run_events
from bsemu.rl.engine import Episode, PickledWhole, Problem, Seeds
from bsemu.rl.models import LARGEST
from bsemu.scenario.load import Source
from bsemu.scenario.overrides import Overrides
from bsemu.scenario.services import MODEL
from simclock.arrays import Array
from simclock.errors import InputError, RunError
from simclock.jit.kernel import inline, kernel
from simclock.jit.packed import Packed, unpacked
from simclock.settings import SECOND_US

MAX_COPIES, MAX_NUMBERS = 65_536, 1_000_000_000  # the latter in all copies' observations

_run_events = inline(run_events.function)

log = logging.getLogger("bsemu")


class _StepArrays(NamedTuple):
    decisions: Array
    masks: Array
    actions: Array  # per copy
    choices: Array  # what each action stands for
    closed: Array  # the copies that a step left without an open decision
    checks_masks: Array  # one flag


@kernel
def _step(hosts: Packed, arrays: _StepArrays, only: int) -> int:
    """Make the open decisions and run each copy on. Return how many are `closed`, or −1 − a copy with a bad action.

    With `only` from 0, just run that copy, and return its Status.
    """
    first, end = (0, len(arrays.actions)) if only < 0 else (only, only + 1)
    for copy in range(end if only < 0 else 0):
        action = arrays.actions[copy]
        is_checked = arrays.checks_masks[0] and arrays.decisions[copy]["is_open"]
        if not 0 <= action < len(arrays.choices) or (is_checked and not arrays.masks[copy, action]):
            return -1 - copy
    closed = 0
    for copy in range(first, end):
        (arguments, answers), decision = unpacked(hosts, copy), arrays.decisions[copy]
        if only >= 0 or decision["is_open"]:
            if only < 0:
                is_legal = arrays.masks[copy, arrays.actions[copy]]
                decision["illegal_actions"] += not is_legal
                answers[decision["row"]] = arrays.choices[arrays.actions[copy]] if is_legal else decision["fallback"]
            decision["is_open"] = False
            status = _run_events(*arguments)
            if only >= 0:
                return status
        arrays.closed[closed] = copy
        closed += not decision["is_open"]
    return closed


@kernel
def _show_states(cores: Packed, states: Array) -> None:
    for copy in range(len(states)):
        (core,) = unpacked(cores, copy)
        core.policy.decider.window.observer.show_state(core, states[copy])


class _Stepper:
    """The packed hosts, and their kernel."""

    def __init__(self, arrays: _StepArrays) -> None:
        self.arrays, self.hosts = arrays, Packed(len(arrays.actions))
        self.answers: list[Any] = [None] * len(arrays.actions)
        self.step: Any = None

    def run(self, copy: int, *arguments: Any) -> int:
        """What a copy's host calls in place of `run_events`, so that the loop is compiled only once."""
        self.hosts.put(copy, (arguments, self.answers[copy]))
        self.step = self.step or _step.bind(self.hosts, self.arrays, copy)
        return self.step(self.hosts, self.arrays, copy)


class Copies(PickledWhole):
    """Each copy has an open decision until its episode is over. The buffers are overwritten at each step."""

    def __init__(
        self,
        count: int,
        scenario: Source,
        central: bool,
        /,
        *,
        overrides: Overrides = (),
        observation: str = "plain",
        releases: bool = True,
        servers: bool = False,
        strict: bool = False,
        render_mode: None = None,
    ) -> None:
        """The keywords are the options of the environments; see docs/environments.md."""
        keys = {"central": central, "observation": observation, "releases": releases, "servers": servers}
        self.problem = Problem(scenario, overrides, MODEL, **keys)
        settings, plan = self.problem.settings, self.problem.world.plan
        if not 1 <= count <= (most := min(MAX_COPIES, MAX_NUMBERS // int(np.prod(self.problem.shape)))):
            raise InputError(f"num_envs must be from 1 to {most:,}, not {count}")
        self._buffers = buffers = settings.new_buffers(plan, count)
        self.decisions, self.masks = buffers.decisions, buffers.masks
        self.observations = buffers.observations.reshape(count, *self.problem.shape)
        self.actions, self._closed = np.zeros((2, count), np.int64)
        choices = np.array(settings.choices(plan.channels))
        arrays = _StepArrays(self.decisions, self.masks, self.actions, choices, self._closed, np.ones(1, bool))
        self._strict, self._stepper, self._cores = strict, _Stepper(arrays), Packed(count)
        self._seeds = [Seeds(self.problem.world.scenario.seed + copy) for copy in range(count)]
        self._episodes: dict[int, Episode] = {}
        self._show_states: Any = None

    def observation_space(self) -> spaces.Box:
        lowest, highest = self.problem.settings.bounds()
        return spaces.Box(lowest, highest, self.problem.shape, np.float32)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.masks.shape[1])

    def state_space(self) -> spaces.Box:
        return spaces.Box(0, LARGEST, self.problem.settings.state_shape(self.problem.world.plan), np.float32)

    def reset(self, copy: int, seed: int | None) -> None:
        seed, buffers = self._seeds[copy].next(seed), self._buffers.row(copy)
        for rows in buffers:
            rows.fill(0)
        buffers.masks.fill(1)  # An episode may have no decision at all.
        settings, loop = self.problem.settings.writing_to(buffers), partial(self._stepper.run, copy)
        self._episodes[copy] = episode = Episode(self.problem, seed, settings, loop)
        self._stepper.answers[copy] = episode.host.model.agent.policy.decider.answers
        self._cores.values[copy] = None
        self._run_on(copy)

    def step(self) -> list[int]:
        """Take `actions`. Return the copies whose episodes are over, now or already."""
        self.check_started()
        stepper = self._stepper
        while (closed := stepper.step(stepper.hosts, stepper.arrays, -1)) < 0:
            self._refuse(-1 - closed)
        return [copy for copy in self._closed[:closed].tolist() if not self._run_on(copy)] if closed else []

    def check_started(self) -> None:
        if len(self._episodes) < len(self._seeds):
            raise ResetNeeded("call reset() first")

    def states(self) -> Array:
        self.check_started()
        for copy, episode in self._episodes.items():
            if self._cores.values[copy] is None or self._cores.values[copy][0] is not episode.host.model.core:
                self._cores.put(copy, (episode.host.model.core,))
        shape = self.problem.settings.state_shape(self.problem.world.plan)
        states = np.empty((len(self._seeds), *shape), np.float32)
        self._show_states = self._show_states or _show_states.bind(self._cores, states)
        self._show_states(self._cores, states)
        return states

    def results(self, copy: int) -> dict[str, Any]:
        return self._episodes[copy].results() | {"illegal_actions": int(self.decisions["illegal_actions"][copy])}

    def _run_on(self, copy: int) -> bool:
        """From a batch's end, or for more room. At the episode's end, the rewards add up to its whole cost."""
        episode = self._episodes[copy]
        if not (is_open := episode.run_on()):
            self.decisions["total_reward"][copy] = -self.problem.settings.cost(
                self.problem.world.setup, episode.counters
            )
        return is_open

    def _refuse(self, copy: int) -> None:
        action, decision = self.actions[copy], self.decisions[copy]
        if not 0 <= action < self.masks.shape[1]:
            raise InputError(f"action {action} is not from 0 to {self.masks.shape[1] - 1}")
        where = f"station {self.problem.ids[decision['station']]} at {decision['time_us'] / SECOND_US:.6f} s"
        fault = f"{where}: action {action} is masked out"
        if self._strict:
            raise RunError(fault)
        log.warning("%s. Such an action blocks an arriving call, and moves none at a departure.", fault)
        self._stepper.arrays.checks_masks[0] = False
