"""How large a network is, as far as its settings tell without building it."""

from cellplan.settings import NetworkSettings


def stated_stations(settings: NetworkSettings) -> int | None:
    """None where only the user's file can tell."""
    grids = {"rhombus": settings.rows * settings.cols, "hexagon": 3 * settings.radius * (settings.radius + 1) + 1}
    return grids.get(settings.layout)
