"""Stations that learn a softmax over channels by REINFORCE. docs/own-learner.md trains, saves and compares it."""

import numpy as np

from bsemu.policy import compiled


@compiled
class MyLearner:
    learned, logs = ("w",), ("confidence",)
    uses_features = True
    same_weights = True  # `bsemu train` averages over the stations, so the weights suit other networks too.

    def __init__(self, step=0.002, memory_s=20.0):
        self.step, self.memory_s = step, memory_s
        self.w, self.trace = np.zeros(16), np.zeros(16)
        self.last_s, self.reward_per_s = 0.0, 0.0

    def choose_take(self, view):
        return self.draw(view, 1.0)

    def choose_release(self, view):
        return self.draw(view, -1.0)

    def draw(self, view, sign):
        features = sign * view.features
        scores = (features * self.w).sum(axis=1)
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        chosen = min(np.searchsorted(chances.cumsum(), view.random()), len(chances) - 1)
        view.log("confidence", chances[chosen])
        if not view.frozen:
            self.learn(view)
            self.trace += features[chosen] - (features.T * chances).sum(axis=1)
        return view.candidates[chosen]

    def learn(self, view):
        """Credit the recent choices with the reward since the last one, less its usual rate."""
        elapsed_s, self.last_s = view.time_s - self.last_s, view.time_s
        surprise = view.reward - self.reward_per_s * elapsed_s
        self.reward_per_s += surprise / (600 + elapsed_s)
        self.w += self.step * surprise * self.trace
        self.trace *= np.exp(-elapsed_s / self.memory_s)
