"""Flows over an imperfect backhaul. A shared flow waits for an answer, and the verdict on it travels with it."""

from typing import Any, NamedTuple

from bs_agent.backhaul import stale_views
from bs_agent.backhaul.links import NEVER, Links, links_of
from bs_agent.backhaul.rounds import Rounds, rounds_of
from bs_agent.backhaul.stale_views import StaleViews
from bs_agent.flows.model import FlowModel
from bs_agent.flows.stations import FlowStations
from bs_agent.flows.traffic import ADMIT, DECIDE
from bs_agent.host.model import Model
from bs_agent.host.partition import Partition
from bs_agent.host.state import State
from bs_agent.host.trace import Trace
from bs_agent.metrics import Counters
from bs_agent.service import Setup
from simclock.events import Event
from simclock.jit.kernel import jit_methods
from simclock.settings import SECOND_US

_QUESTION_BYTES = 8  # the flow's number


@jit_methods
class Questions(NamedTuple):
    """A zone's owner asks the other station or the controller, again in each round, until the set-up limit."""

    links: Links
    rounds: Rounds

    def ask(self, owner: Any, other: Any, asked: Any, time_us: Any) -> tuple[int, bool, int]:
        """How many rounds it takes, whether an answer comes, and how many questions and answers are sent.

        Where one of the zone's stations is down, there is nothing to decide.
        """
        messages = 0
        if self.links.is_down(owner, time_us) or self.links.is_down(other, time_us):
            return 0, False, messages
        for number in range(self.rounds.most):
            sent_us = time_us + self.rounds.after_us(number)
            if asked == other:
                arrived, answered = self.links.is_reported(owner, other, sent_us)
            else:
                arrived, answered = self.links.is_answered(owner, asked, sent_us)
            messages += 1 + arrived
            if answered:
                return number + 1, True, messages
        return self.rounds.most, False, messages

    def timing(self, owner: Any, other: Any, time_us: Any) -> tuple[Any, Any, Any]:
        rounds, answered, _ = self.ask(owner, other, other, time_us)
        report_us = time_us + self.rounds.after_us(rounds - 1) + self.links.delay_us if answered else NEVER
        return rounds, report_us, time_us + self.rounds.after_us(rounds)


@jit_methods
class StaleStations(NamedTuple):
    """A zone's owner decides on the last report that it has from the other station: the answer, if one came."""

    flows: FlowStations
    views: StaleViews
    questions: Questions

    def act(self, event: Event, trace: Trace) -> bool:
        if self.views.is_crowded():
            return False
        if self.flows.consults(event):
            self.views.rewind(event["station"], event["time_us"])
        waited_us = self.questions.rounds.after_us(event["round"])
        self.flows.waited_s[0] = waited_us / SECOND_US
        if not self.flows.act(event, trace):
            return False
        if event["step"] == DECIDE:
            asked = self.questions.ask(event["station"], event["other"], event["other"], event["time_us"] - waited_us)
            self.flows.queues.ledger[event["station"]]["questions"] += asked[2] - asked[1]
        self.views.restore()
        self.views.record(event["station"], event["time_us"])
        return True

    def hear(self, event: Event) -> bool:
        self.flows.hear(event)
        return self.views.record(event["station"], event["time_us"])


@jit_methods
class RemoteStations(NamedTuple):
    """A zone's owner keeps the flow unless it can reach the controller within the set-up limit.

    The controller's picture is exact at any time, so the flow is placed at once, and its wait is added to its time.
    """

    flows: FlowStations
    questions: Questions

    def act(self, event: Event, trace: Trace) -> bool:
        deciding, rounds, answered, messages = event["step"] == DECIDE, 0, True, 0
        if deciding or event["step"] == ADMIT:
            owner, other = (event["station"], event["other"]) if deciding else (event["other"], event["station"])
            controller = self.questions.links.controller
            rounds, answered, messages = self.questions.ask(owner, other, controller, event["time_us"])
        self.flows.waited_s[0] = self.questions.rounds.after_us(rounds) / SECOND_US
        # Left alone, an owner that is up does as it would were the other station down.
        alone = deciding and not answered and not self.flows.outages[event["station"]]
        self.flows.outages[event["other"]] += alone
        done = self.flows.act(event, trace)
        self.flows.outages[event["other"]] -= alone
        self.flows.queues.ledger[event["station"]]["reports"] += messages if done and deciding else 0
        return done

    def hear(self, event: Event) -> None:
        pass


class BackhaulFlowModel(Model):
    """Wraps the model of a perfect backhaul, whose stations change as their arrays grow."""

    def __init__(self, setup: Setup, partition: Partition) -> None:
        self.inner = inner = FlowModel(setup, partition)
        self.traffic, self.agent, self.memory = inner.traffic, inner.agent, inner.memory
        links, backhaul, self._views = links_of(setup, partition), setup.backhaul, None
        if setup.policy.centralized:
            self._questions = Questions(links, rounds_of(backhaul))
        else:
            # No rule rests on who spoke first, so a link without delay can be as instant as a perfect one.
            links, asks = links._replace(delay_us=backhaul.delay), setup.policy.reads_load
            rounds = rounds_of(backhaul) if asks and backhaul.protocol == "claims" else Rounds()
            self._questions = Questions(links, rounds._replace(trip_us=2 * backhaul.delay))
            if rounds.most:
                self.traffic = inner.traffic._replace(questions=self._questions, longest_us=backhaul.setup_limit)
            reported = inner.memory | inner.agent.memory
            del reported.reported["verdict"]
            self._views = stale_views.stale_views_of(links, partition, reported, 0)
        self._wrap()

    def resolve(self) -> bool:
        done = bool(self._views and self._views.is_crowded()) or self.inner.resolve()
        self._wrap()
        return done

    def counters(self, time_us: int) -> Counters:
        counters = self.inner.counters(time_us)
        if self._views:
            counters |= stale_views.counters_of(self._views, time_us)
            counters["reports"] += counters["questions"]
            counters["report_bytes"] += counters["questions"] * _QUESTION_BYTES
        return counters

    def save(self, own: int) -> State:
        return self.inner.save(own) | (stale_views.memory_of(self._views).save(own) if self._views else State())

    def load(self, state: State) -> None:
        self.inner.load(state)
        self._wrap(state)
        if self._views:
            stale_views.memory_of(self._views).load(state)

    def _wrap(self, state: State | None = None) -> None:
        if self._views:
            self._views = stale_views.with_room(self._views, state)
            self.stations = StaleStations(self.inner.stations, self._views, self._questions)
        else:
            self.stations = RemoteStations(self.inner.stations, self._questions)
