"""Learned weights: the settings of a policy that has them, and the file that keeps them."""

import zipfile
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np

from bs_agent.measures import Reading
from bs_agent.service import PolicySettings
from bs_agent.state import State
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError

FORMAT_VERSION = 1

LEARNER_READINGS = (
    Reading("local_reward", "gauge", "The learner's running mean reward."),
    Reading("weight_norm", "gauge", "The length of the station's weight vector."),
    Reading("gradient_norm", "gauge", "The length of the recent gradient."),
)


class LearnerSettings(PolicySettings):
    """A policy that learns. Its agent starts from `piece.given.rows["weights"]`, where there is one."""

    readings: ClassVar[tuple[Reading, ...]] = LEARNER_READINGS
    portable: ClassVar[bool] = False  # whether one station's weights mean the same at another

    weights: Path | None = None
    """A file of saved weights to start from."""
    frozen: bool = False
    """Act on the starting weights, and learn nothing."""

    @abstractmethod
    def learned(self, state: State) -> Array:
        """The weights in the whole network's state, with a row per station."""

    @abstractmethod
    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        """The shape of one station's row."""

    def weight_family(self) -> str:
        """Policies of one family can load each other's weights."""
        return self.name

    def inputs(self, plan: CellPlan) -> State:
        return State({"weights": _load_weights(self.weights, self, plan)} if self.weights else {})


def save_weights(path: Path, policy: PolicySettings, plan: CellPlan, state: State) -> None:
    """Write a NumPy archive, if the policy learns."""
    if isinstance(policy, LearnerSettings):
        with path.open("wb") as file:
            weights = policy.learned(state)
            np.savez(file, version=FORMAT_VERSION, family=policy.weight_family(), ids=plan.ids, weights=weights)


def _load_weights(path: Path, policy: LearnerSettings, plan: CellPlan) -> Array:
    """Match stations by ID. Portable weights also serve another network, whose stations all get their mean."""
    ids, family, weights = _read(path)
    if family != policy.weight_family():
        raise InputError(f"policy.weights: {path} holds weights for {family}, not {policy.weight_family()}")
    if weights.shape != (len(ids), *policy.weight_shape(plan)):
        raise InputError(f"policy.weights: {path} was learned with other channels, features or neighbours")
    if not np.isfinite(weights).all():
        raise InputError(f"policy.weights: {path} holds a weight that is not finite")
    saved, wanted = np.argsort(ids), np.argsort(plan.ids)
    if np.array_equal(ids[saved], plan.ids[wanted]):
        return weights[saved[np.argsort(wanted)]]
    if not policy.portable:
        raise InputError(f"policy.weights: {path} was learned on a network with other stations")
    return np.broadcast_to(weights.mean(axis=0), (plan.stations, *weights.shape[1:]))


def _read(path: Path) -> tuple[Array, str, Array]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            version, family = int(archive["version"]), str(archive["family"])
            contents = archive["ids"].astype(str), family, archive["weights"].astype(np.float64)
    except OSError as error:
        raise InputError(f"policy.weights: cannot read {path}: {error.strerror}") from error
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"policy.weights: {path} is not a whole file of saved weights") from error
    if version > FORMAT_VERSION:
        raise InputError(f"policy.weights: {path} has format {version}, from a later bsemu")
    return contents
