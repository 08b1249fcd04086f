"""The scenario: everything that decides a run's result, and nothing that does not."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from bs_agent.backhaul.outages import OutageSettings
from bs_agent.backhaul.settings import BackhaulSettings
from bs_agent.objective import ObjectiveSettings
from bs_agent.service import PolicySettings
from bsemu.scenario.migrations import up_to_date
from bsemu.scenario.services import policy_named, service_named, users_file
from cellplan.radio.settings import RadioSettings
from cellplan.settings import NetworkSettings
from simclock.settings import MINUTE_US, Duration, PositiveDuration, Settings, duration, format_duration, parse_duration
from simclock.traffic import TrafficSettings

DEFAULT_SERVICE = "calls"
DEFAULT_SAMPLES = 100
MAX_SAMPLES = 100_000
_STATION_SAMPLES = 40_000  # stations times samples, up to which their cost does not matter
_CHEAP_INTERVAL_US = 15 * MINUTE_US  # in which a station has many more events than a sample costs

_KEYS_WITHOUT_RADIO = {
    "reuse_distance",
    "adjacent_file",
    "max_edge_m",
    "centre_mbps",
    "shared_mbps",
    "centre_share",
    "peak_column",
    "zone",
}

_ROUND_INTERVALS = "100ms 200ms 500ms 1s 2s 5s 10s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1d"
_ROUND_INTERVALS += " 2d 4d 7d 14d 30d"


def round_interval_us(duration_us: int, stations: int = 0) -> int:
    """The round interval that comes nearest to giving the usual number of samples.

    A sample costs as much as a few events at every station, so a large network takes them less often.
    """
    share = min(stations, _STATION_SAMPLES // 2) / _STATION_SAMPLES  # of the run; half at most
    sparing_us = min(share * duration_us, _CHEAP_INTERVAL_US)
    wanted_us = max(duration_us / DEFAULT_SAMPLES, sparing_us)
    intervals_us = map(parse_duration, _ROUND_INTERVALS.split())
    return min(intervals_us, key=lambda each: max(each / wanted_us, wanted_us / each))


class Scenario(Settings):
    """A network, its traffic and its policy. A file gives only what differs from the defaults."""

    version: Literal[2] = 2
    """The version of the scenario format. A file of an earlier one keeps its meaning and its defaults."""
    service: str = DEFAULT_SERVICE
    """What the stations serve: "calls" or "flows". It decides the keys of [traffic], the policies and the metrics."""
    seed: Annotated[int, Field(ge=0, lt=2**63, strict=True)] = 1
    """One seed gives the same traffic under every policy."""
    duration: PositiveDuration = duration("24h")
    """Simulated time, the warm-up included."""
    warmup: Duration = Field(default="0s")  # type: ignore[assignment]
    """Time at the start that is left out of the metrics. Policies learn during it."""
    network: NetworkSettings = Field(default={})  # type: ignore[assignment]
    """The stations and their channels."""
    radio: RadioSettings | None = None
    """How signals travel. Without this table, a site list with coordinates gets the defaults, unless the scenario sets
    a key of the model that counts hops or zones. A grid gets no radio."""
    sample: PositiveDuration | None = None
    """The interval of the time series. By default, a round one that gives about 100 samples; fewer in a short run
    on a large network."""
    traffic: SerializeAsAny[TrafficSettings] = Field(default={})  # type: ignore[assignment]
    """What the stations are offered."""
    policy: SerializeAsAny[PolicySettings] = Field(default={})  # type: ignore[assignment]
    """Who decides: a station policy or a centralized agent, with its parameters."""
    controller: SerializeAsAny[PolicySettings] | None = None
    """A centralized agent that runs beside the stations, on the same traffic."""
    objective: ObjectiveSettings = Field(default={})  # type: ignore[assignment]
    """For calls: what `cost_per_call` measures and `bsemu train` minimises."""
    backhaul: BackhaulSettings = Field(default={})  # type: ignore[assignment]
    """The links between stations."""
    outage: tuple[OutageSettings, ...] = ()
    """Failures, each from a start to an end."""

    @model_validator(mode="before")
    @classmethod
    def _up_to_date(cls, given: Any) -> Any:
        return up_to_date(given) if isinstance(given, dict) else given

    @field_validator("service")
    @classmethod
    def _known_service(cls, name: str) -> str:
        service_named(name)
        return name

    @field_validator("traffic", mode="before")
    @classmethod
    def _traffic_of_service(cls, given: Any, info: ValidationInfo) -> Any:
        return service_named(info.data.get("service", DEFAULT_SERVICE)).traffic.model_validate(given)

    @field_validator("policy", "controller", mode="before")
    @classmethod
    def _policy_by_name(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str):
            raise ValueError(f'should be a table: write name = "{given}" under [{info.field_name}]')
        if not isinstance(given, dict):
            return given
        service = info.data.get("service", DEFAULT_SERVICE)
        if "name" not in given and info.field_name == "controller":
            raise ValueError("give the agent's name, as controller.name or with --controller")
        name = given.get("name", default_policy(service))
        role = {"central": True} if info.field_name == "controller" and users_file(str(name)) else {}
        return policy_named(service, str(name)).model_validate({**role, **given, "name": name})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.warmup >= self.duration:
            raise ValueError(
                f"warmup ({format_duration(self.warmup)}) must be shorter than duration "
                f"({format_duration(self.duration)}), which includes it"
            )
        if self.sample and self.duration > self.sample * MAX_SAMPLES:
            raise ValueError(f"sample ({format_duration(self.sample)}) gives over {MAX_SAMPLES:,} samples, the limit")
        if self.controller is not None and not self.controller.centralized:
            raise ValueError(
                f"controller.name: {self.controller.name!r} is a station policy, not a centralized agent; "
                "`bsemu policies` lists both"
            )
        return self

    @model_validator(mode="after")
    def _radio_by_default(self) -> Self:
        """It is written out with the scenario, but does not count as set, so that a later override can turn it off."""
        keys = self.network.model_fields_set | self.traffic.model_fields_set
        if self.radio is None and self.network.layout == "sites" and not keys & _KEYS_WITHOUT_RADIO:
            vars(self)["radio"] = RadioSettings(model="auto")
        return self

    @property
    def has_radio(self) -> bool:
        return self.radio is not None and self.radio.model != "none"

    @property
    def may_drop(self) -> bool:
        """Whether anything in progress can be cut off: by a station that goes down, or a call by a lapsed lease."""
        kinds = {outage.kind for outage in self.outage if not outage.controller}
        return "down" in kinds or (self.traffic.has_leases and (bool(kinds) or self.backhaul.loss > 0))

    @property
    def traffic_varies(self) -> bool:
        traffic = self.traffic
        is_from_file = traffic.is_recorded or bool(traffic.series_file)
        return is_from_file or len(set(traffic.profile)) > 1 or any(spot.is_timed for spot in traffic.hotspot)

    @property
    def moves_users(self) -> bool:
        return self.traffic.moves_users

    @property
    def shares_calls(self) -> bool:
        return bool(dict(self.traffic).get("shared_share"))

    @property
    def is_recorded(self) -> bool:
        return self.traffic.is_recorded

    @property
    def has_objective(self) -> bool:
        return self.objective.model_dump() != ObjectiveSettings().model_dump()

    def under_controller(self) -> "Scenario | None":
        """The scenario that the controller runs, if there is one."""
        if self.controller is None:
            return None
        return self.model_copy(update={"policy": self.controller, "controller": None})


def default_policy(service: str) -> str:
    return service_named(service).compared[0]
