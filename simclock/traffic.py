"""The keys of [traffic] that every service shares: where and when the load is offered."""

from simclock.settings import Settings


class TrafficSettings(Settings):
    """How the offered load differs between stations and with time."""

    def even_load(self, stations: int) -> float:
        """The load per station, in the service's unit, if all get the same."""
        raise NotImplementedError
