"""A trained model as a policy: the file that holds it, and the settings that every environment's policy has."""

import pickle
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.plugins.source import users_traceback
from bs_agent.service import PolicySettings
from bsemu.results.files import replacing
from bsemu.scenario.objects import Labelled, as_parameters, pickled, stored
from cellplan.plan import CellPlan
from simclock.errors import InputError, RunError
from simclock.formats import migrated

IN_ENVIRONMENT = "environment"  # the policy's name while an environment makes its decisions
LARGEST = float(np.finfo(np.float32).max)  # bounds a number that has no other bound
_VERSION, _CONTENT = 1, "model.file"


class ModelSettings(PolicySettings):
    file: Path | None = None
    """What `bsemu.rl.as_policy` wrote. It is a pickle, so loading it runs code."""
    releases: bool = True
    """Calls: whether calls are moved at departures."""

    @abstractmethod
    def observation_shape(self, network: CellPlan | Partition) -> tuple[int, ...]:
        """Of one agent."""

    @abstractmethod
    def model_name(self) -> str:
        """The policy's name in a scenario."""

    def inputs(self, plan: CellPlan) -> State:
        if self.name == IN_ENVIRONMENT:
            return State()
        if self.file is None:
            raise InputError("policy.file: missing; bsemu.rl.as_policy writes it")
        try:
            saved = pickle.loads(content := self.file.read_bytes())
            shape = migrated(saved, saved["version"], ())["shape"]
        except Exception as error:  # Loading a pickle may raise anything.
            raise InputError(f"policy.file: cannot load {self.file}: {error}") from None
        if shape != self.observation_shape(plan):
            raise InputError(
                f"policy.file: its model takes observations of the shape {shape}, but those of this network have "
                f"{self.observation_shape(plan)}"
            )
        return State(whole={_CONTENT: np.frombuffer(content, np.uint8)})

    def model_in(self, partition: Partition) -> Callable[..., Any]:
        return pickle.loads(pickle.loads(partition.given.whole[_CONTENT].tobytes())["model"])


def model_failure(where: str, error: Exception) -> RunError:
    return RunError(f"{where}: the model failed.\n{users_traceback(error)}")


def as_policy(env: Any, model: Callable[..., Any], *, name: str = "model", file: str | Path | None = None) -> str:
    """A policy for `bsemu.run` and `bsemu.compare` that acts by `model`, on the observations of this environment.

    For `ParallelStationsEnv`, `model(observations)` takes and returns an array with a row for each station. For the
    others, `model(observation, mask)` returns one action. The model is copied as it is now, into `file` or the cache.
    The result is the text that `--policy` takes, and `name` stands for it in tables.
    """
    problem = env.unwrapped.problem
    settings, shape = problem.settings, problem.settings.observation_shape(problem.world.plan)
    content = pickle.dumps({"version": _VERSION, "shape": shape, "model": pickled(model)})
    path = Path(file).expanduser().resolve() if file else stored("model.pkl", content)
    if file:
        with replacing(path) as draft:
            draft.write_bytes(content)
    keys = {"file": str(path)} | settings.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    return Labelled(settings.model_name() + as_parameters(keys)).called(name)
