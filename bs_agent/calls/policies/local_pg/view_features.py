"""The features of `local-pg`, for users' policies and the environments."""

from typing import Any, NamedTuple

import numpy as np

from bs_agent.calls.policies.local_pg.contention import REVIEWS, contention_estimate
from bs_agent.calls.policies.local_pg.features import FEATURES, Features, features_for
from bs_agent.calls.policies.local_pg.sinr_features import SinrFeatures, sinr_features_for
from bs_agent.calls.spectrum import Spectrum
from bs_agent.host.model import Memory
from bs_agent.host.partition import Partition
from bs_agent.service import Setup
from simclock.arrays import Array
from simclock.events import Event
from simclock.jit.kernel import jit_methods

FEATURE_RINGS = 2  # of interferers, on whose reports the features depend


@jit_methods
class ViewFeatures(NamedTuple):
    values: Array  # a row for each candidate
    features: Features | SinrFeatures
    reviews: Array

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        self.features.estimate.observe(spectrum, event, self.reviews[event["station"]])

    def fill(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> None:
        self.features.fill(spectrum, event, count, freed)


@jit_methods
class NoFeatures(NamedTuple):
    values: Array  # no rows

    def observe(self, spectrum: Spectrum, event: Event) -> None:
        pass

    def fill(self, spectrum: Spectrum, event: Event, count: int, freed: Any) -> None:
        pass


def view_features(setup: Setup, partition: Partition, is_wanted: bool) -> tuple[ViewFeatures | NoFeatures, Memory]:
    if not is_wanted:
        return NoFeatures(np.zeros((0, len(FEATURES)), np.float32)), Memory()
    by_sinr = setup.radio.rule == "sinr"
    estimate, memory = contention_estimate(partition, setup.traffic.call_duration, frozen=by_sinr)
    features = (sinr_features_for if by_sinr else features_for)(partition, estimate)
    reviews = np.zeros(partition.owned, REVIEWS)
    return ViewFeatures(features.values, features, reviews), memory | Memory.of_fields(reviews, "features.")
