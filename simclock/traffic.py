"""The keys of [traffic] that every service shares: where and when the load is offered."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from simclock.moments import Moment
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
    start: Moment = duration("0s")
    """When it begins: a time into each period such as "2h", a time of day such as "18:00", or a date and time."""
    end: Moment | None = None
    """When it ends; by default, with the period. An end before the start lies in the next period or day."""

    @property
    def is_timed(self) -> bool:
        return self.start != 0 or self.end is not None

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end are the same, so the hot spot would never be on")
        return self


class TrafficSettings(Settings):
    """How the offered load differs between stations and with time."""

    unit: ClassVar[str]  # of the service's load
    load_key: ClassVar[str]  # the service's key for the load, which is None unless the user sets it
    has_channels: ClassVar[bool] = False
    has_leases: ClassVar[bool] = False  # whether a station drops traffic when it is out of touch for too long

    load_column: str | None = None
    """The column with each station's load in Erlangs or Mbps: of `load_file`, or else of the site list."""
    load_file: Path | None = None
    """A table of station IDs and their loads. It works with any layout."""
    load_from_sites: bool = True
    """Without those two keys, take the site list's column of loads, such as "erlangs" or "mbps", if it has one."""
    load_relative: bool | None = None
    """Whether those loads are only proportions. By default they are if `erlangs` or `mbps` is set."""

    profile: tuple[Factor, ...] = Field(default=(), max_length=100_000)
    """Factors on the load, in equal steps through each period: 24 of them give hours."""
    period: PositiveDuration = duration("24h")
    """After this time the profile and the timed hot spots repeat."""
    hotspot: tuple[HotSpot, ...] = Field(default=(), max_length=1000)
    """Hot spots, such as [{ stations = ["24"], hops = 1, factor = 3 }]."""

    series_file: Path | None = None
    """A table of measured traffic over time, for the whole network or per station. It replaces `profile`."""
    series_column: str | None = None
    """The series' column of values, if it has several."""
    series_time_column: str | None = None
    """The series' column of times, if its name is not a usual one."""
    series_day_first: bool | None = None
    """Whether 01/02/2024 is in February. Needed only if the series' dates leave that open."""
    series_start: Moment = duration("0s")
    """Where in the series the run starts: a time after its first row, a time of day, or a date and time."""
    series_relative: bool | None = None
    """Whether the series is scaled to the load that the other keys set. By default it is, if they set one."""
    series_is_total: bool | None = None
    """Whether an unscaled series for the whole network is shared between the stations. By default its name tells."""
    series_peak_span: Duration = duration("1h")
    """The series' peak is its highest mean over this time. With "0s", it is the highest single value."""

    log_file: Path | None = None
    """A table of recorded calls or flows, which are replayed in place of drawn ones."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, in a log or in tracks. Needed only if their dates leave that open."""

    missing: Literal["refuse", "zero", "hold"] = "refuse"
    """What a gap in the loads or the series means. "hold" keeps a series' last value."""

    reselect: bool = True
    """Whether the users of a station that is down go to another. If not, they are lost."""

    def even_load(self, stations: int) -> float:
        """The load per station, in the service's unit, if all get the same."""
        raise NotImplementedError

    @property
    def is_recorded(self) -> bool:
        """Whether a file says where and when the users are."""
        return self.log_file is not None

    @property
    def moves_users(self) -> bool:
        """Whether a call can be handed off any number of times."""
        return False

    @property
    def has_peak(self) -> bool:
        return getattr(self, self.load_key) is not None

    @property
    def names_station_loads(self) -> bool:
        return self.load_column is not None or self.load_file is not None

    @model_validator(mode="after")
    def _one_source_of_load(self) -> Self:
        drawn = [key for key in ("load_column", "load_file", "profile", "hotspot", "series_file") if getattr(self, key)]
        if self.is_recorded and (drawn := drawn + [self.load_key] * self.has_peak):
            raise ValueError(f"a log or tracks give the load themselves: leave out traffic.{drawn[0]}")
        if self.profile and self.series_file is not None:
            raise ValueError("traffic.profile cannot be combined with traffic.series_file")
        if self.names_station_loads and self.series_relative is False:
            raise ValueError("traffic.series_relative = false cannot be combined with a load per station")
        is_absolute = self.series_relative is False or (self.names_station_loads and self.load_relative is False)
        if is_absolute and self.even_load(1) != type(self)().even_load(1):
            key = "series_relative" if self.series_relative is False else "load_relative"
            raise ValueError(
                f"the file's numbers are the load, so traffic.{self.load_key} would have no effect: "
                f"leave it out, or set traffic.{key} = true to scale the file to it"
            )
        return self
