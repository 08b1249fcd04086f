"""What the user calls each site, as opposed to each of its sectors."""

import numpy as np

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
