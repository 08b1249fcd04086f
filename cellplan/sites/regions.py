"""Outliers and separate regions, which often mean a wrong coordinate or a missing filter."""

import numpy as np
from scipy.spatial import KDTree

from cellplan.graph import Graph
from cellplan.tables.table import quote
from cellplan.traversal import regions_of
from simclock.arrays import Array

_EXAMPLES = 3


def describe_regions(adjacency: Graph, ids: Array, points_m: Array | None) -> list[str]:
    """Notes on all that is not joined to the largest region, the farthest first."""
    region = regions_of(adjacency)
    sizes = np.bincount(region)
    if len(sizes) == 1:
        return []
    is_main = region == sizes.argmax()
    others = np.flatnonzero(~is_main)
    gaps_m = np.zeros(len(others)) if points_m is None else KDTree(points_m[is_main]).query(points_m[others])[0]
    by_gap = np.argsort(gaps_m, kind="stable")
    nearest = by_gap[np.unique(region[others[by_gap]], return_index=True)[1]]
    nearest = nearest[np.argsort(-gaps_m[nearest], kind="stable")]
    members = sizes[region[others]]

    def examples(chosen: Array) -> str:
        texts = [_example(str(ids[others[at]]), members[at], gaps_m[at]) for at in chosen[:_EXAMPLES]]
        return "; ".join(texts + ["and more"] * (len(chosen) > _EXAMPLES))

    groups, lone = nearest[members[nearest] > 1], nearest[members[nearest] == 1]
    notes = []
    if len(groups):
        notes.append(
            f"The network falls into {len(groups) + 1:,} separate regions. "
            f"Apart from the largest, of {sizes.max():,} stations: {examples(groups)}."
        )
    if len(lone):
        notes.append(f"Outliers with no adjacent station ({len(lone):,}): {examples(lone)}.")
    return notes


def _example(name: str, members: int, gap_m: float) -> str:
    text = quote(name) + (f" with {members - 1:,} more" if members > 1 else "")
    gap = f"{gap_m / 1000:,.0f} km" if gap_m >= 10_000 else f"{gap_m:,.0f} m"
    return f"{text}, {gap} from the largest region" if gap_m else text
