"""Stations of any service that act on what they have heard, which may be old."""

from typing import Any, NamedTuple

from bs_agent.backhaul.stale_views import StaleViews
from bs_agent.host.model import Layer, Memory
from bs_agent.host.state import State
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from simclock.arrays import grown
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.settings import SECOND_US


@jit_methods
class StaleStations(NamedTuple):
    """Rewinds the neighbours around each event. The inner stations have four methods besides `act` and `hear`.

    `is_void(event)` says that nothing happens, and `consults(event)` that neighbours' reports are read. `after_rewind`
    and `after_unwind` are given the event, and the number of stations in `views.rewound` whose rows have changed.
    """

    inner: Any
    views: StaleViews

    def act(self, event: Event, trace: Trace) -> bool:
        station, time_us = event["station"], event["time_us"]
        if self.inner.is_void(event):
            self.skip(event)
            return True
        if self.views.is_full[0]:
            return False
        if self.inner.consults(event):
            self.inner.after_rewind(event, self.views.rewind(station, time_us))
        if not self.inner.act(event, trace):
            return False
        self.inner.after_unwind(event, self.views.unwind(), trace)
        self.views.record(station, time_us)
        return True

    def skip(self, event: Event) -> None:
        """Pass over an owned station's event. Other hosts keep its first report, whatever that is on."""
        if self.views.kept[event["station"]] == 0:
            self.views.record(event["station"], event["time_us"])

    def hear(self, event: Event) -> bool:
        self.inner.hear(event)
        return self.views.record(event["station"], event["time_us"])


class StaleLayer(Layer):
    """The layer below counts its `questions`, which are all its messages other than reports."""

    def __init__(self, views: StaleViews, question_bytes: int) -> None:
        self.views, self._question_bytes = views, question_bytes

    def wrap(self, inner: Any) -> StaleStations:
        return StaleStations(inner, self.views)

    def memory(self) -> Memory:
        views = self.views
        arrays = {name: getattr(views, name) for name in ("made_us", "keys", "kept", "latest", "copied_us")}
        arrays["versions"] = views.versions.reshape(*views.made_us.shape, -1)
        arrays["copies"] = views.copies.reshape(*views.copied_us.shape, -1)
        private = {f"views.{name}": array for name, array in arrays.items()}
        return Memory(private=private) | Memory.of_fields(views.stats, "views.")

    def count(self, counters: Counters, time_us: int) -> None:
        views, stats, questions = self.views, self.views.stats, counters.pop("questions")
        ticks = -(-time_us // views.links.refresh_us)
        reports = (stats["sent"] + ticks) * views.reach.sizes()[: len(stats)]
        counters["reports"] = reports + questions
        counters["report_bytes"] = reports * 4 * views.versions.shape[1] + questions * self._question_bytes
        counters["reports_used"], counters["reports_stale"] = stats["used"].copy(), stats["stale"].copy()
        counters["report_age_seconds"] = stats["age_us"] / SECOND_US

    def is_full(self) -> bool:
        return self.views.is_full[0]

    def grow(self, state: State | None = None) -> None:
        views = self.views
        views.is_full[0] = False
        depth = int((state.rows["views.kept"] if state else views.kept).max()) + 1
        if depth > views.made_us.shape[1]:
            versions, made_us, keys = (
                grown(rows, depth + depth // 2, axis=1)
                for rows in (self.memory().private["views.versions"], views.made_us, views.keys)
            )
            self.views = views._replace(versions=versions.reshape(-1, versions.shape[2]), made_us=made_us, keys=keys)
