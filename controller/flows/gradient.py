"""The gradient of the network's mean cost by the softmax's weights: measured, and at zero weights exact."""

import numpy as np

from controller.flows.bench import Bench, Cost, Tie, World, on_all_cores
from simclock.arrays import Array
from simclock.errors import InputError


def finite_differences(
    world: World,
    weights: Array | None = None,
    *,
    tie: Tie = "none",
    epsilon: float = 0.05,
    duration: str = "1h",
    cost: Cost = "users",
) -> Array:
    """Equation 6 of Combes et al. (2013), at these weights or at zero. All runs meet the same traffic.

    The result has the weights' shape. Tied weights move together, by `epsilon` in all, and each gets their mean
    derivative.
    """
    bench = Bench(world)
    centre, groups = bench.starting_weights("zero") if weights is None else weights, bench.groups(tie)

    def derivative(group: int) -> float:
        moved = epsilon * (groups == group) / np.sqrt(np.count_nonzero(groups == group))
        up, down = (
            bench.mean_cost(each, bench.setup.seed, duration, cost) for each in (centre + moved, centre - moved)
        )
        return (up - down) / (2 * moved.sum())

    return np.append(on_all_cores(derivative, range(groups.max() + 1)), 0.0)[groups]


def exact_gradient(world: World) -> Array:
    """The gradient of the mean number of users at zero weights.

    There each zone splits its flows evenly, so the stations are independent processor-sharing queues. The derivative
    by a weight is the zone's rate times p(1 − p) = 1/4 times the mean of its feature times the difference in price.
    """
    bench = Bench(world)
    arrivals, peak_mbps = bench.arrivals_per_second(), bench.table.peak_mbps
    admitted = np.column_stack([arrivals[:, 0], arrivals[:, 1:] / 2])
    service = peak_mbps / bench.traffic.file_mb
    idle = 1 - (admitted / service).sum(axis=1, keepdims=True)
    if idle.min() <= 0:
        raise InputError("traffic: at zero weights a station is overloaded, so the cost has no gradient")
    users = admitted / service / idle  # the mean, per zone; their covariance is diag(users) + users·usersᵀ
    slopes = _price_slopes(admitted, service)
    price = np.einsum("szk,sk->sz", slopes, users)
    mean_price = (price + np.einsum("szz->sz", slopes))[:, 1:]

    counted = np.zeros((len(users), 2, users.shape[1]))  # what each zone's users add to the two features
    counted[:, 0, 0], counted[:, 1, 1:] = 1, bench.traffic.shared_mbps / peak_mbps[:, 1:]
    means = np.einsum("sfk,sk->sf", counted, users)[:, None]
    covariances = (np.einsum("szk,sfk,sk->szf", slopes, counted, users) + price[..., None] * means)[:, 1:]
    dearer = (mean_price - bench.from_other_side(mean_price))[..., None]
    side = np.concatenate([dearer, covariances + dearer * means], axis=2) * arrivals[:, 1:, None] / 4
    return np.concatenate([side, bench.from_other_side(side)], axis=2) * bench.owned[..., None]


def _price_slopes(admitted: Array, service: Array) -> Array:
    """Per station, a such that one more flow of zone i costs a_ii + Σ a_ij·n_j in user-seconds.

    A quadratic value solves the queue's Poisson equation if a_ij = (b_i + b_j) / (μ_i + μ_j) and b = 1 + a·λ.
    """
    inverse = 1 / (service[:, :, None] + service[:, None, :])
    pull = inverse * admitted[:, None, :]
    system = np.eye(service.shape[1]) * (1 - pull.sum(axis=2))[..., None] - pull
    drains = np.linalg.solve(system, np.ones_like(service)[..., None])
    return (drains + drains.transpose(0, 2, 1)) * inverse
