import numpy as np
import pytest

from cellplan.graph import from_pairs, within


@pytest.mark.parametrize("seed", range(5))
def test_neighbourhoods_agree_with_powers_of_the_adjacency_matrix(seed):
    pairs = np.random.default_rng(seed).integers(0, 60, (2, 90))
    matrix = np.zeros((60, 60), int)
    matrix[pairs[0], pairs[1]] = matrix[pairs[1], pairs[0]] = 1
    np.fill_diagonal(matrix, 0)
    walks = np.array([np.linalg.matrix_power(matrix, hops) for hops in range(5)])
    graph, hops, paths = within(from_pairs(60, *pairs), 4)
    for station in range(60):
        nearest = {other: int(np.argmax(walks[:, station, other] > 0)) for other in range(60)}
        expected = {other: (away, walks[away, station, other]) for other, away in nearest.items() if away}
        row = slice(*graph.starts[station : station + 2])
        assert dict(zip(graph.of(station), zip(hops[row], paths[row], strict=True), strict=True)) == expected
        assert sorted(hops[row]) == list(hops[row])
