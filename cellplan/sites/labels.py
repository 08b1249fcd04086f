"""What the user calls each site, as opposed to each of its sectors."""

from collections.abc import Sequence

import numpy as np

from cellplan.names import UNKNOWN, look_up
from cellplan.plan import CellPlan
from simclock.arrays import Array

_SITE_IDS = ("site id", "site", "site code", "enodeb id", "enodeb", "enb id", "gnodeb id", "gnb id", "site name")
_NAMES = ("site name", "station name", "name", "cell name")


def site_labels(plan: CellPlan) -> Array:
    """For each site, its entry in a column that tells all sites apart; or else the ID of its first station."""
    first = np.unique(plan.site, return_index=True)[1]
    if plan.rows is None or not plan.has_sectors:
        return plan.ids[first]
    for column in plan.rows.table.find(_SITE_IDS):
        labels = plan.rows.table.cells[column].gather(plan.first_rows[first])
        if labels.is_unique().all() and (labels != "").all():
            return np.array(labels.to_list())
    return plan.ids[first]


def site_names(plan: CellPlan) -> Array | None:
    """For each station, the name that the site list gives beside the ID, if it gives one."""
    columns = [each for each in plan.rows.table.find(_NAMES) if each != plan.rows.id_column] if plan.rows else []
    return plan.rows.table.cells[columns[0]].gather(plan.first_rows).to_numpy() if plan.rows and columns else None


def whole_sites(plan: CellPlan, names: Sequence[str]) -> tuple[Array, list[str]]:
    """The stations of the sites that are among these names, and the other names. A station's own ID comes first."""
    is_unknown = look_up(plan.ids, plan.aliases, names) == UNKNOWN
    sites = (
        np.where(is_unknown, look_up(site_labels(plan), {}, names), UNKNOWN)
        if is_unknown.any()
        else [UNKNOWN] * len(names)
    )
    return np.flatnonzero(np.isin(plan.site, sites)), [
        name for name, site in zip(names, sites, strict=True) if site < 0
    ]
