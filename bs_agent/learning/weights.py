"""Learned weights: the settings of a policy that has them, and the file that keeps them."""

import zipfile
from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from bs_agent.host.state import State
from bs_agent.learning.training import Trainer
from bs_agent.metrics import Reading
from bs_agent.service import PolicySettings, Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.errors import InputError
from simclock.formats import migrated

LEARNER_READINGS = (
    Reading("local_reward", "gauge", "The learner's running mean reward."),
    Reading("weight_norm", "gauge", "The length of the station's weight vector."),
    Reading("gradient_norm", "gauge", "The length of the recent gradient."),
)


class SavedWeights(NamedTuple):
    ids: Array
    family: str
    weights: Array  # a row for each ID
    pairs: Array  # of adjacent stations, if the weights are for zones


class Learner(PolicySettings):
    """A policy with weights, which can be saved, loaded and trained. It takes the keys `weights` and `frozen`."""

    def learns(self) -> bool:
        return True

    @abstractmethod
    def learned(self, state: State) -> Array:
        """The weights in the whole network's state, with a row per station."""

    @abstractmethod
    def trainer(self, setup: Setup, plan: CellPlan, start: Array) -> Trainer:
        """How `bsemu train` improves the weights `start`."""

    @abstractmethod
    def weight_family(self, plan: CellPlan) -> str:
        """Policies of one family can load each other's weights."""

    @abstractmethod
    def fitted(self, saved: SavedWeights, plan: CellPlan) -> Array:
        """The weights for the plan's stations. Raises InputError if they do not fit."""

    def is_per_zone(self, plan: CellPlan) -> bool:
        """Whether a station has weights for each adjacent one."""
        return False

    def minimised(self) -> str:
        """The metric by which two sets of weights are compared."""
        return "cost_per_call"

    def given_weights(self, weights: Array) -> State:
        """Starting weights, as the agent finds them in `partition.given`."""
        return State({"weights": weights})

    def loaded_weights(self, path: Path, plan: CellPlan) -> State:
        try:
            saved = read_weights(path, plan)
            if saved.family != self.weight_family(plan):
                raise InputError(f"it holds weights for {saved.family}, not {self.weight_family(plan)}")
            return self.given_weights(self.fitted(saved, plan))
        except InputError as error:
            raise InputError(f"policy.weights: cannot use {path}: {error}") from None


class LearnerSettings(Learner):
    """A built-in learner, whose weights are numbers in an array."""

    readings: ClassVar[tuple[Reading, ...]] = LEARNER_READINGS
    portable: ClassVar[bool] = False  # whether one station's weights mean the same at another

    weights: Path | None = None
    """A file of saved weights to start from."""
    frozen: bool = False
    """Act on the starting weights, and learn nothing."""

    @abstractmethod
    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        """The shape of one station's row."""

    def is_control(self) -> bool:
        """Whether it follows its gradient the wrong way on purpose."""
        return False

    def trainer(self, setup: Setup, plan: CellPlan, start: Array) -> Trainer:
        return Trainer(self, self.model_copy(update={"frozen": True}), start.astype(float), self.is_control())

    def weight_family(self, plan: CellPlan) -> str:
        return self.name

    def inputs(self, plan: CellPlan) -> State:
        return self.loaded_weights(self.weights, plan) if self.weights else State()

    def fitted(self, saved: SavedWeights, plan: CellPlan) -> Array:
        """Match stations by ID. Portable weights also serve another network, whose stations all get their mean."""
        weights = saved.weights.astype(np.float64)
        if weights.shape != (len(saved.ids), *self.weight_shape(plan)):
            raise InputError("it was learned with other channels, features or neighbours")
        if not np.isfinite(weights).all():
            raise InputError("it holds a weight that is not finite")
        if (rows := rows_in(saved.ids, plan)) is not None:
            is_per_zone = self.is_per_zone(plan)
            return _by_zone(weights, saved.pairs, rows[plan.adjacency.pairs()], plan) if is_per_zone else weights[rows]
        if not self.portable:
            raise InputError("it was learned on a network with other stations")
        return np.broadcast_to(weights.mean(axis=0), (plan.stations, *weights.shape[1:]))


def save_weights(path: Path, policy: Learner, plan: CellPlan, weights: Array) -> None:
    """Write a NumPy archive. A user's centralized agent has one row."""
    saved = {"family": policy.weight_family(plan), "ids": plan.ids[: len(weights)], "weights": weights}
    if policy.is_per_zone(plan):
        saved["pairs"] = plan.adjacency.pairs()
    with path.open("wb") as file:
        np.savez(file, version=len(_MIGRATIONS) + 1, **saved)  # type: ignore[arg-type]


def rows_in(ids: Array, plan: CellPlan) -> Array | None:
    """Each station's row in the file, if the file has just these stations."""
    saved, wanted = np.argsort(ids), np.argsort(plan.ids)
    return saved[np.argsort(wanted)] if np.array_equal(ids[saved], plan.ids[wanted]) else None


def _by_zone(weights: Array, saved: Array, wanted: Array, plan: CellPlan) -> Array:
    """Give both stations of a zone its weights, each with its own half first. The file has them at the owner alone.

    `saved` and `wanted` are the pairs of adjacent stations in the file and in the plan, as rows of the file.
    """
    order = np.lexsort(wanted[::-1])
    if not np.array_equal(saved, wanted[:, order]):
        raise InputError("it was learned on a network in which other stations were adjacent")
    zones = weights[saved[0], np.arange(saved.shape[1]) - np.searchsorted(saved[0], saved[0])]
    zones += np.roll(zones[np.lexsort(saved)], weights.shape[2] // 2, axis=1)
    arranged = np.zeros_like(weights)
    arranged[np.arange(weights.shape[1]) < plan.adjacency.sizes()[:, None]] = zones[np.argsort(order)]
    return arranged


def read_weights(path: Path, plan: CellPlan | None) -> SavedWeights:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            migrations = [partial(migration, plan=plan) for migration in _MIGRATIONS]
            saved = migrated(dict(archive), int(archive["version"]), migrations)
        weights = saved["weights"] if saved["weights"].dtype == np.uint8 else saved["weights"].astype(np.float64)
        return SavedWeights(saved["ids"].astype(str), str(saved["family"]), weights, saved.get("pairs", np.empty(0)))
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror) from error
    except (LookupError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError("it is not a whole file of saved weights") from error


def _from_version_1(saved: dict[str, Array], plan: CellPlan | None) -> dict[str, Array]:
    """It did not say which stations were adjacent, so they are taken to be those that are now."""
    if saved["family"] == "local-pg":  # Its stations had no weights for refusing a call or leaving one unmoved.
        after_features, new_columns = 16, 16
        return saved | {"weights": np.insert(saved["weights"], [after_features] * new_columns, 0, axis=1)}
    if plan is None or saved["weights"].ndim < 3 or (rows := rows_in(saved["ids"].astype(str), plan)) is None:
        return saved
    pairs = rows[plan.adjacency.pairs()]
    return saved | {"pairs": pairs[:, np.lexsort(pairs[::-1])]}


_MIGRATIONS = (_from_version_1,)
