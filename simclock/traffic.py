"""The keys of [traffic] that every service shares: where and when the load is offered."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from simclock.settings import Duration, PositiveDuration, Settings, duration

Factor = Annotated[float, Field(ge=0, le=1e6)]
StationId = Annotated[str, Field(coerce_numbers_to_str=True)]


class HotSpot(Settings):
    """Stations whose load is multiplied, always or for a part of each period."""

    stations: tuple[StationId, ...] = Field(min_length=1)
    """The IDs of the stations at its centre."""
    hops: int = Field(default=0, ge=0)
    """Stations up to this many hops from the centre belong to it too."""
    factor: Factor
    """What their load is multiplied by."""
    start: Duration = duration("0s")
    """When it begins, in each period."""
    end: Duration | None = None
    """When it ends; by default, with the period. An end before the start lies in the next period."""

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end are the same, so the hot spot would never be on")
        return self


class TrafficSettings(Settings):
    """How the offered load differs between stations and with time."""

    load_column: str | None = None
    """The column with each station's load in Erlangs or Mbps: of `load_file`, or else of the site list."""
    load_file: Path | None = None
    """A table of station IDs and their loads."""
    load_relative: bool = False
    """Take those loads as proportions only, and scale them to `erlangs` or `mbps`."""

    profile: tuple[Factor, ...] = Field(default=(), max_length=100_000)
    """Factors on the load, in equal steps through each period: 24 of them give hours."""
    period: PositiveDuration = duration("24h")
    """After this time the profile and the timed hot spots repeat."""
    hotspot: tuple[HotSpot, ...] = Field(default=(), max_length=1000)
    """Hot spots, such as [{ stations = ["24"], hops = 1, factor = 3 }]."""

    series_file: Path | None = None
    """A table of measured traffic over time, for the whole network or per station."""
    series_column: str | None = None
    """The series' column of values, if it has several."""
    series_time_column: str | None = None
    """The series' column of times, if its name is not a usual one."""
    series_day_first: bool | None = None
    """Whether 01/02/2024 is in February. Needed only if the series' dates leave that open."""
    series_start: Duration = duration("0s")
    """How long after the series' first row the run starts."""
    series_relative: bool = True
    """Scale the series' peak to the load that the other keys set. If false, it is in Erlangs or Mbps."""

    missing: Literal["refuse", "zero", "hold"] = "refuse"
    """What a gap in `load_file` or `series_file` means. "hold" keeps a series' last value."""

    def even_load(self, stations: int) -> float:
        """The load per station, in the service's unit, if all get the same."""
        raise NotImplementedError

    @property
    def has_station_loads(self) -> bool:
        return self.load_column is not None or self.load_file is not None

    @model_validator(mode="after")
    def _every_key_counts(self) -> Self:
        if not self.model_fields_set:
            return self
        defaults = type(self)()
        has_series = self.series_file is not None
        has_period = bool(self.profile or self.hotspot) and not has_series
        needs = {
            "load_relative": (self.has_station_loads, "needs traffic.load_column or traffic.load_file"),
            "missing": (has_series or self.load_file is not None, "needs traffic.load_file or traffic.series_file"),
            "profile": (not has_series, "cannot be combined with traffic.series_file"),
            "period": (has_period, "needs traffic.profile or traffic.hotspot, and no traffic.series_file"),
        }
        series_keys = (key for key in TrafficSettings.model_fields if key.startswith("series_"))
        needs |= dict.fromkeys(series_keys, (has_series, "needs traffic.series_file"))
        for key, (is_met, need) in needs.items():
            if not is_met and getattr(self, key) != getattr(defaults, key):
                raise ValueError(f"traffic.{key} {need}")
        return self

    @model_validator(mode="after")
    def _one_source_of_load(self) -> Self:
        if self.has_station_loads and not self.series_relative:
            raise ValueError("traffic.series_relative = false cannot be combined with a load per station")
        is_absolute = not self.series_relative or (self.has_station_loads and not self.load_relative)
        if is_absolute and self.even_load(1) != type(self)().even_load(1):
            key = "load_relative" if self.series_relative else "series_relative"
            raise ValueError(
                "the file's numbers are the load, so traffic.erlangs or traffic.mbps would have no effect: "
                f"leave it out, or set traffic.{key} = true to scale the file to it"
            )
        return self
