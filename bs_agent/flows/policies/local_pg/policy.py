"""Zones that learn by policy gradient from the data of their two stations.

`EligibilityTrace` is the heuristic of Combes et al. (2013, equations 15 and 16). `ActorCritic`, the default, needs far
less data, and sees past the two stations. docs/flows.md has the method.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from bs_agent.flows.policies.local_pg.airtime import PRICE_TERMS, STARTS, AirtimeAgent
from bs_agent.flows.policies.local_pg.critic import LONGEST_QUEUE, Critic, new_critic
from bs_agent.flows.policies.local_pg.eligibility import Eligibility, add_eligibility
from bs_agent.flows.policies.local_pg.softmax import (
    WEIGHTS,
    Gradients,
    Softmax,
    SoftmaxAgent,
    SoftmaxSettings,
    cost_until,
    features,
    heuristic_weights,
    shared_index,
)
from bs_agent.flows.policy import KEEP, PASS, flow_policy
from bs_agent.flows.traffic import ADMIT, DECIDE, REPORT
from bs_agent.flows.zones import Zones
from bs_agent.host.model import Agent, Memory
from bs_agent.host.partition import Partition
from bs_agent.learning.optimiser import toward
from bs_agent.learning.training import Trainer
from bs_agent.learning.weights import LEARNER_READINGS
from bs_agent.metrics import Reading
from bs_agent.service import IdleRule, Setup
from cellplan.plan import CellPlan
from simclock.arrays import Array
from simclock.events import DOWN, UP, Event
from simclock.settings import SECOND_US

_DEFAULT_STEP, _TRAINING_STEP = 0.01, 0.0001
_PRICE_WEIGHT = 0.01
# In airtimes. Under overload, neighbours would otherwise drive each other's prices up without end.
_HIGHEST_PRICE = 30

# The flows that went to the neighbour, and the recent mean of the prices there.
PASSED = np.dtype([("flows", np.int64), ("price", np.float64)])


@flow_policy
class EligibilityTrace(NamedTuple):
    outage: bool
    estimator: Eligibility

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        here, there = loads[event["station"]], loads[event["other"]]
        cost = cost_until(here, self.outage, here["time_s"]) + cost_until(there, self.outage, here["time_s"])
        return self.estimator.choose(loads, event, zone, cost)


@flow_policy
class ActorCritic(NamedTuple):
    outage: bool
    step: float
    learn_after_s: float
    odds_per_cost: float  # in the log odds that the weights tend to; negative, unless the gradient is reversed
    spillover: float
    highest_price: float
    softmax: Softmax
    fallback: Softmax  # decides for a zone while one of its stations has no prices
    gradients: Gradients
    critic: Critic
    outages: Array  # per owned station: how many hold it down
    passed: Array  # per shared zone

    def choose(self, loads: Array, zones: Zones, event: Event, zone: Any) -> Any:
        station, shared, time_s = event["station"], shared_index(zone), loads[event["station"]]["time_s"]
        if not (self.critic.has_prices(station) and self.critic.has_prices(event["other"])):
            for place in range(WEIGHTS):
                weight, safe = (
                    self.softmax.weights[station, shared, place],
                    self.fallback.weights[station, shared, place],
                )
                self.softmax.weights[station, shared, place] = toward(weight, safe, self.step)
            return self.fallback.choose(loads, zones, event, zone)
        terms = self.critic.price_terms(station, zones.counts_here(station, zone))
        prices = terms + self.critic.price_terms(event["other"], zones.counts_there(station, zone))
        chance, seen = self.softmax.chance_to_keep(loads, event, zone), features(loads, event)
        if self.gradients.close_period(station, shared, time_s) >= 0:
            self.gradients.clear(station, shared)
        dearer = 0.0  # by how much the flow costs more here than there
        for place in range(WEIGHTS):
            dearer += prices[place] * seen[place]
        step = self.step * (time_s >= self.learn_after_s)
        for place in range(WEIGHTS):
            self.gradients.sums[station, shared, place] += chance * (1 - chance) * dearer * seen[place]
            # The advantage is linear in the policy's own features, so its weights are the natural gradient.
            weight = self.softmax.weights[station, shared, place]
            self.softmax.weights[station, shared, place] = toward(weight, self.odds_per_cost * prices[place], step)
        return self.softmax.draw(event, chance)

    def learn(self, loads: Array, zones: Zones, event: Event, verdict: Any) -> None:
        station, kind = event["station"], event["kind"]
        if kind == REPORT:
            return
        self.outages[station] += np.int32(kind == DOWN) - np.int32(kind == UP)
        cost = cost_until(loads[station], self.outage, loads[station]["time_s"])
        if self.outages[station] or kind == UP or loads[station]["time_s"] < self.learn_after_s:
            self.critic.restart(station, loads[station], cost)
        elif self.critic.is_overloaded(station, loads[station]["users"]):
            self.critic.forget(station)
            self.critic.restart(station, loads[station], cost)
            for shared in range(self.passed.shape[1]):
                self.passed[station, shared]["flows"] = 0
        else:
            self.critic.learn(station, loads[station], cost, self.charge(loads, zones, event, verdict))

    def charge(self, loads: Array, zones: Zones, event: Event, verdict: Any) -> Any:
        """What a station pays when a flow of its zone goes to the neighbour: a part of the usual price there.

        A full station would otherwise look cheap just because it sheds its load. The neighbour's price includes
        such charges too, so the cost of crowding travels across the network, one report at a time. The price of
        the moment would do worse: both queues are long at once, and each would take the blame for the other.
        """
        if verdict != (PASS if event["kind"] == DECIDE else KEEP) or not self.critic.has_prices(event["other"]):
            return 0.0
        station, there = event["station"], loads[event["other"]]
        zone = zones.between(station, event["other"])
        counts = zones.counts_there(station, zone)
        shared = max(there["shared"] - counts * (verdict == KEEP), 0.0)  # The owner's report has the flow in it.
        price = min(self.critic.price(event["other"], counts, there["centre"], shared), self.highest_price)
        passed = self.passed[station, shared_index(zone)]
        passed["flows"] += 1
        passed["price"] = toward(passed["price"], price, max(_PRICE_WEIGHT, 2 / (passed["flows"] + 1)))
        return self.spillover * passed["price"]

    def consults(self, event: Event) -> bool:
        return event["kind"] == DECIDE or event["kind"] == ADMIT


class LocalPgSettings(SoftmaxSettings):
    """Each zone learns a softmax over its two stations by policy gradient, from their reports alone."""

    estimator: Literal["critic", "slides"] = "critic"
    """"slides" is that of equations 15 and 16, which is much noisier."""
    temperature: float = Field(0.08, ge=1e-3, le=1e3)
    """The critic's difference in cost that gives odds of e to 1, in units of a shared flow's mean airtime."""
    spillover: float = Field(0.8, ge=0, le=1)
    """The part of a neighbour's price that a station's critic is charged for each flow that goes there."""

    def idle_rules(self, setup: Setup, plan: CellPlan) -> Iterator[IdleRule]:
        yield "temperature spillover", self.estimator != "critic", 'unless estimator = "critic"'
        yield "memory", self.estimator != "slides", 'unless estimator = "slides"'
        yield "spillover period", plan.coverage is not None, "under radio"

    def knows_radio(self) -> bool:
        return self.estimator == "critic" and self.init in STARTS

    def readings_on(self, plan: CellPlan) -> tuple[Reading, ...]:
        prices = Reading("weight", "gauge", "The terms of the station's price for airtime.", PRICE_TERMS)
        return (*LEARNER_READINGS, prices) if plan.coverage else self.readings

    def weight_shape(self, plan: CellPlan) -> tuple[int, ...]:
        return (len(PRICE_TERMS),) if plan.coverage else super().weight_shape(plan)

    def weight_family(self, plan: CellPlan) -> str:
        return "flows under radio" if plan.coverage else super().weight_family(plan)

    def trainer(self, setup: Setup, plan: CellPlan, start: Array) -> Trainer:
        """With a small step, a run moves the weights toward the critic's prices over all of it, not just its end."""
        trainer = super().trainer(setup, plan, start)
        if self.estimator == "critic" and self.step is None:
            trainer.learning = self.model_copy(update={"step": _TRAINING_STEP})
        return trainer

    def build(self, setup: Setup, partition: Partition) -> Agent:
        step = _DEFAULT_STEP if self.step is None else float(self.step)
        if len(partition.coverage.counts):
            return AirtimeAgent(self, setup, partition, 0.0 if self.frozen else step)
        agent = SoftmaxAgent(self, setup, partition)
        if self.frozen:
            return agent
        if self.estimator == "slides":
            agent.policy = EligibilityTrace(self.cost == "outage", add_eligibility(agent, self))
            return agent
        airtime_s = setup.traffic.file_mb / setup.traffic.shared_mbps
        longest_queue = float(LONGEST_QUEUE if step > 0 else np.inf)  # A control is not rescued.
        critic, memory = new_critic(partition.owned, partition.with_halo, agent.mean_cost, longest_queue)
        agent.policy = ActorCritic(
            outage=self.cost == "outage",
            step=abs(step),
            learn_after_s=self.learn_after / SECOND_US,
            odds_per_cost=(1 if step < 0 else -1) / (self.temperature * airtime_s),
            spillover=float(self.spillover),
            highest_price=_HIGHEST_PRICE * airtime_s,
            softmax=agent.softmax,
            fallback=agent.softmax._replace(weights=heuristic_weights("best-data-rate", setup, partition)),
            gradients=agent.gradients,
            critic=critic,
            passed=np.zeros(agent.gradients.periods.shape, PASSED),
            outages=np.zeros(partition.owned, np.int32),
        )
        agent.memory |= memory | Memory(private={"critic.outages": agent.policy.outages})
        agent.memory |= Memory.of_fields(agent.policy.passed, "passed.")
        return agent
