"""Stations that share flows by a small neural network each, which they learn by REINFORCE. It needs PyTorch."""

import numpy as np
import torch

from bsemu.policy import HERE, THERE

torch.set_num_threads(1)


class MyTorchLearner:
    learned, logs = ("net",), ("loss",)
    timer_s = 120
    same_weights = True

    def __init__(self, step=0.02):
        torch.manual_seed(0)  # Stations whose weights are to be averaged should start alike.
        self.net = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
        self.optimiser = torch.optim.Adam(self.net.parameters(), step)
        self.decisions = []

    def choose_station(self, view):
        sides = np.log1p([[view.users(s), view.workload_s(s), view.peak_mbps(s)] for s in (HERE, THERE)], dtype="f")
        with torch.no_grad():
            chances = self.net(torch.from_numpy(sides))[:, 0].softmax(0)
        side = HERE if view.random() < chances[HERE] else THERE
        if not view.frozen:
            self.decisions.append((sides, side))
        return side

    def on_timer(self, view):
        """A choice costs the time that a megabit of its flow would take at the start."""
        if self.decisions:
            sides, chosen = (torch.from_numpy(np.array(each)) for each in zip(*self.decisions, strict=True))
            users, _, peak_mbps = sides.expm1().unbind(2)
            costs = ((users + 1) / peak_mbps).gather(1, chosen[:, None])[:, 0]
            log_chances = self.net(sides)[..., 0].log_softmax(1).gather(1, chosen[:, None])[:, 0]
            loss = (log_chances * (costs - costs.mean())).mean()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            view.log("loss", loss.item())
            self.decisions = []
