"""Training `local-pg`: the stations' weights follow the gradient of the objective.

The first rounds follow the natural gradient of the stations' local costs. It learns quickly, but its trace fades
within minutes, and the effect of some features builds over hours. The later rounds therefore measure the gradient by
differences between whole runs on the same calls (Combes et al. 2013, equation 6).

In the first rounds all stations share their weights. In the later ones, each weight may also rise or fall with a
station's number of interferers, so that stations at an edge need not act as those in the middle do.
"""

from collections.abc import Sequence

import numpy as np

from bs_agent.calls.policies.local_pg.features import FEATURES
from bs_agent.calls.policies.local_pg.online import TEMPERATURE
from bs_agent.calls.policies.local_pg.options import OPTIONS, REFUSAL_AT_ZERO, REFUSE, STAY, WORTH
from bs_agent.learning.training import Episode, Experience, Trainer
from bs_agent.objective import ObjectiveSettings
from bs_agent.service import PolicySettings
from simclock.arrays import Array

_SHARED = len(FEATURES) + OPTIONS  # A station's row has these weights, and then its contention.
_REFUSAL, _STAY = len(FEATURES) + np.arange(STAY), len(FEATURES) + STAY
_FIRST_REFUSAL, _FIRST_STAY = -3.0, 0.01  # log odds from which each option is tried
_STAY_PER_COST = 40  # Beside good weights of length 1, about this bonus pays for a move that costs 1.

_LOCAL_ROUNDS = 25
_DAMPING = 0.01  # as a share of the Fisher matrix's diagonal
_LEAST_CURVATURE = 0.1  # for each decision
_MOST_KL = 0.1  # for each decision, in one step

_SOFTENING = 8  # Weights this much shorter waver among the better channels, which shows how their features vary.
_SPREAD = 0.07  # of a pair's change in each direction, as a share of the weights' length
_AMPLE_PAIRS = 10  # A round with fewer takes a shorter step.
_MAX_CROWDING = 3  # in standard deviations from the mean
_FIRST_STEP, _LAST_STEP = 1.0, 0.3  # in units of that change


class GradientTrainer(Trainer):
    follows_objective = True

    def __init__(
        self,
        learning: PolicySettings,
        steady: PolicySettings,
        start: Array,
        objective: ObjectiveSettings,
        crowding: Array | None,
        is_control: bool,
        chooses_servers: bool,
    ) -> None:
        """`crowding` is each station's number of interferers. Without it, all stations get the same weights."""
        super().__init__(learning, steady, start, is_control)
        self._sign = -1 if is_control else 1
        has_slopes, crowding = crowding is not None, np.zeros(len(start)) if crowding is None else crowding
        self._crowding = ((crowding - crowding.mean()) / (crowding.std() or 1)).clip(-_MAX_CROWDING, _MAX_CROWDING)
        shared = start[:, :_SHARED].mean(axis=0)
        # Features' weights that are good already would lose what the local gradient cannot see, so it leaves those.
        self._by_gradient = np.full(_SHARED, not shared[: len(FEATURES)].any())
        self._by_gradient[_REFUSAL], self._by_gradient[_STAY] = objective.handoff > 1, objective.move > 0
        self._by_gradient[len(FEATURES) + WORTH :] = chooses_servers
        if not shared[_REFUSAL].any():
            shared[_REFUSAL[REFUSE]] = _FIRST_REFUSAL - REFUSAL_AT_ZERO
        shared[_STAY] = shared[_STAY] or _FIRST_STAY + _STAY_PER_COST * objective.move * np.linalg.norm(
            shared[: len(FEATURES)]
        )
        # A choice that the objective does not ask for is turned off.
        shared[len(FEATURES) :] *= self._by_gradient[len(FEATURES) :]
        self._by_gradient[_STAY] &= self._by_gradient[0]  # The bonus must keep in proportion to those weights.
        self.arrays["weights"] = rows = self._rows(shared)
        if has_slopes:  # Stations keep the differences that an earlier training gave them.
            rows[:, : len(FEATURES)] = start[:, : len(FEATURES)]

    def episodes(self, count: int, done: int, rounds: int, seed: int) -> list[Episode]:
        if done < self._local_rounds(rounds):
            return super().episodes(count, done, rounds, seed)
        if done == self._local_rounds(rounds):
            softer = np.where(np.isin(np.arange(_SHARED), _REFUSAL), 1, 1 / _SOFTENING) * self._shared()
            return [Episode(self.learning, self._rows(softer), pair) for pair in range(2)]
        changes, slopes = np.random.default_rng(seed).normal(size=(2, count // 2, _SHARED)) @ self.arrays["spread"]
        return [
            Episode(
                self.steady, self.arrays["weights"] + sign * self._rows(change + np.outer(self._crowding, slope)), pair
            )
            for pair, (change, slope) in enumerate(zip(changes, slopes, strict=True))
            for sign in (1, -1)
        ]

    def learn(self, episodes: Sequence[Episode], experiences: Sequence[Experience], done: int, rounds: int) -> None:
        shared, local_rounds = self._shared(), self._local_rounds(rounds)
        if done < local_rounds:
            change = _natural_step(shared, self._by_gradient, experiences, done, self._sign)
        elif done == local_rounds:
            self.arrays["spread"] = _spread(shared, experiences)
            change = np.zeros(_SHARED)
        else:
            step = _FIRST_STEP + (_LAST_STEP - _FIRST_STEP) * (done - local_rounds) / (rounds - local_rounds)
            change = self._sign * step * _paired_step(episodes, experiences)
        self.arrays["weights"] = self.arrays["weights"] + self._rows(change)
        self.average(done, rounds)
        # Contention is not trained, but frozen stations need the one that goes with the weights.
        self.arrays["result"][:, _SHARED:] = experiences[0].weights[:, _SHARED:]

    def _local_rounds(self, rounds: int) -> int:
        """A short training from zero has no runs to spare for paired differences."""
        if self._by_gradient[0] and rounds <= 2 * _LOCAL_ROUNDS:
            return rounds
        return min(_LOCAL_ROUNDS, rounds // 2) if self._by_gradient.any() else 0

    def _shared(self) -> Array:
        return np.median(self.arrays["weights"][:, :_SHARED], axis=0)

    def _rows(self, shared: Array) -> Array:
        rows = np.zeros(self.arrays["weights"].shape)
        rows[:, :_SHARED] = shared
        return rows


def _sum_of(name: str, experiences: Sequence[Experience]) -> Array:
    return np.sum([each.estimates[name] for each in experiences], axis=0).reshape(-1, _SHARED).squeeze()


def _natural_step(shared: Array, moving: Array, experiences: Sequence[Experience], done: int, sign: int) -> Array:
    """Toward the weights whose log odds are the advantages over the temperature, as far as the KL divergence allows."""
    gradient, fisher = _sum_of("gradient", experiences), _sum_of("fisher", experiences)
    log_odds = shared + REFUSAL_AT_ZERO * (np.arange(_SHARED) == _REFUSAL[REFUSE])
    decisions = 2 * sum(each.metrics["calls_offered"] or 0 for each in experiences)
    # An option that is hardly ever in doubt has almost no curvature, and its weights would take endless steps.
    scale = np.diag(fisher) + _LEAST_CURVATURE * decisions
    scale[: len(FEATURES)] = scale[: len(FEATURES)].mean()
    used = moving & (np.diag(fisher) > 0)
    step = np.zeros(_SHARED)
    damped = (fisher + _DAMPING * np.diag(scale))[np.ix_(used, used)]
    step[used] = np.linalg.solve(damped, (sign * gradient / TEMPERATURE - fisher @ log_odds)[used])
    divergence = float(step @ fisher @ step) / 2 / max(decisions, 1)
    return step * min(0.5 / (1 + done / 16), np.sqrt(_MOST_KL / max(divergence, 1e-30)))


def _spread(shared: Array, experiences: Sequence[Experience]) -> Array:
    """A matrix that turns normal draws into changes. Features overlap, so it takes directions in which they do not.

    A refusal has its effect within minutes, so the local gradient has settled its weights.
    """
    fisher = _sum_of("fisher", experiences)
    varied = np.diag(fisher) > 0
    varied[_REFUSAL] = False
    spread, block = np.zeros((_SHARED, _SHARED)), np.ix_(varied, varied)
    if varied.any():
        variances, directions = np.linalg.eigh(fisher[block])
        length = np.sqrt(shared[varied] @ fisher[block] @ shared[varied])
        spread[block] = _SPREAD * length * directions / np.sqrt(variances + variances.mean() / 200) @ directions.T
    return spread


def _paired_step(episodes: Sequence[Episode], experiences: Sequence[Experience]) -> Array:
    """Toward the better of each pair. Whatever the costs' size, the step is as long as a pair's change at most."""
    weights = np.array([each.weights[:, :_SHARED] for each in episodes])
    costs = np.array([each.metrics["cost_per_call"] or 0.0 for each in experiences])
    changes, losses = (weights[::2] - weights[1::2]) / 2, costs[::2] - costs[1::2]
    return np.einsum("p,psw->sw", -losses, changes) / max(
        np.sqrt(max(len(losses), _AMPLE_PAIRS) * losses @ losses), 1e-30
    )
