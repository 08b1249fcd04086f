"""Flows over an imperfect backhaul. A flow never waits, and the verdict on it travels with it."""

from typing import Any, NamedTuple

from bs_agent.backhaul import hearing
from bs_agent.backhaul.hearing import Hearing
from bs_agent.backhaul.links import Links, links_of
from bs_agent.backhaul.rounds import Rounds, rounds_of
from bs_agent.flows.model import FlowModel
from bs_agent.flows.stations import FlowStations
from bs_agent.flows.traffic import DECIDE
from bs_agent.measures import Tally
from bs_agent.model import Model
from bs_agent.piece import Piece
from bs_agent.service import Setup
from bs_agent.state import State
from bs_agent.trace import Trace
from simclock.events import Event
from simclock.kernel import compiled


@compiled
class StaleStations(NamedTuple):
    """A zone's owner decides on the last report that it has from the other station."""

    flows: FlowStations
    hearing: Hearing

    def act(self, event: Event, trace: Trace) -> bool:
        if self.hearing.is_crowded():
            return False
        if self.flows.consults(event):
            self.hearing.rewind(event["station"], event["time_us"])
        if not self.flows.act(event, trace):
            return False
        self.hearing.restore()
        self.hearing.record(event["station"], event["time_us"])
        return True

    def hear(self, event: Event) -> bool:
        self.flows.hear(event)
        return self.hearing.record(event["station"], event["time_us"])


@compiled
class RemoteStations(NamedTuple):
    """A zone's owner keeps the flow unless it can reach the controller within the set-up limit."""

    flows: FlowStations
    links: Links
    rounds: Rounds

    def act(self, event: Event, trace: Trace) -> bool:
        answered, messages = self.ask(event["station"], event["time_us"]) if event["step"] == DECIDE else (True, 0)
        self.flows.outages[event["other"]] += not answered  # Left alone, it does as it would were the other down.
        done = self.flows.act(event, trace)
        self.flows.outages[event["other"]] -= not answered
        self.flows.queues.ledger[event["station"]]["reports"] += messages if done else 0
        return done

    def hear(self, event: Event) -> None:
        pass

    def ask(self, station: Any, time_us: Any) -> tuple[bool, int]:
        """Whether the controller answers, and how many questions and answers are sent."""
        messages = 0
        for number in range(self.rounds.most):
            sent_us = time_us + self.rounds.after_us(number)
            arrived, answered = self.links.is_answered(station, self.links.controller, sent_us)
            messages += 1 + arrived
            if answered:
                return True, messages
        return False, messages


class BackhaulFlowModel(Model):
    """Wraps the model of a perfect backhaul, whose stations change as their arrays grow."""

    def __init__(self, setup: Setup, piece: Piece) -> None:
        self.inner = inner = FlowModel(setup, piece)
        self.traffic, self.agent, self.memory = inner.traffic, inner.agent, inner.memory
        self._links, self._rounds = (
            links_of(setup, piece),
            rounds_of(setup.backhaul) if setup.policy.centralized else Rounds(),
        )
        self._hearing = None
        if not setup.policy.centralized:
            heard = inner.memory | inner.agent.memory
            del heard.reported["verdict"]
            # No rule rests on who spoke first, so a link without delay can be as instant as a perfect one.
            self._hearing = hearing.hearing_of(self._links._replace(delay_us=setup.backhaul.delay), piece, heard, 0)
        self._wrap()

    def resolve(self) -> bool:
        done = bool(self._hearing and self._hearing.is_crowded()) or self.inner.resolve()
        self._wrap()
        return done

    def tally(self, time_us: int) -> Tally:
        return self.inner.tally(time_us) | (hearing.tally_of(self._hearing, time_us) if self._hearing else {})

    def save(self, own: int) -> State:
        return self.inner.save(own) | (hearing.memory_of(self._hearing).save(own) if self._hearing else State())

    def load(self, state: State) -> None:
        self.inner.load(state)
        self._wrap(state)
        if self._hearing:
            hearing.memory_of(self._hearing).load(state)

    def _wrap(self, state: State | None = None) -> None:
        if self._hearing:
            self._hearing = hearing.with_room(self._hearing, state)
            self.stations = StaleStations(self.inner.stations, self._hearing)
        else:
            self.stations = RemoteStations(self.inner.stations, self._links, self._rounds)
