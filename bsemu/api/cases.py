"""What a comparison is to run: each policy at each point of the sweep."""

import itertools
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bsemu.results.comparison import Point
from bsemu.results.text import setting_text
from bsemu.scenario.load import Draft, policy_changes
from bsemu.scenario.model import Scenario
from bsemu.scenario.overrides import TomlTable
from bsemu.scenario.services import service_named
from simclock.errors import InputError

MAX_RUNS = 100_000
_NOT_SWEPT = {"seed": "--seeds", "policy": "--policy", "policy.name": "--policy", "service": "two comparisons"}

log = logging.getLogger("bsemu")


@dataclass(frozen=True)
class Planned:
    policy: str
    point: Point
    scenario: Scenario  # with the first seed


def usual_policies(draft: Draft, changes: TomlTable) -> list[str]:
    """The service's usual policies, after the one that the scenario names, if that is not among them."""
    named = changes.get("policy.name", draft.written_policy())
    usual = list(service_named(draft.service(changes)).compared)
    return list(dict.fromkeys([str(named), *usual])) if named else usual


def plan_cases(
    draft: Draft, changes: TomlTable, policies: Sequence[str], sweep: Mapping[str, Sequence[Any]], seeds: int
) -> list[Planned]:
    """Every case is checked here, before any is run."""
    _check_size(policies, sweep, seeds)
    points = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    own = {policy: policy_changes("policy", policy) for policy in policies}
    service = draft.service(changes)
    taken = {policy: draft.keys_of(own[policy]["policy.name"], service) for policy in policies}
    foreign = _foreign_keys(taken, [*changes, *sweep])
    for policy, keys in own.items():
        if clash := set(keys) & set(sweep):
            raise InputError(f"{clash.pop()} is both swept and set in --policy {policy}")
    drafts = {policy: draft.for_policies(own[policy] | {"service": service}) for policy in policies}
    cases = []
    for point, policy in itertools.product(points, policies):
        shared = {key: value for key, value in (changes | point).items() if key not in foreign[policy]}
        cases.append(Planned(policy, point, drafts[policy].resolve(shared | own[policy])))
    if cases[0].scenario.controller:
        log.info("a comparison leaves out the scenario's controller: name it with --policy to compare it")
    return [Planned(each.policy, each.point, each.scenario.model_copy(update={"controller": None})) for each in cases]


def _foreign_keys(taken: Mapping[str, set[str]], keys: Sequence[str]) -> dict[str, set[str]]:
    """For each policy, the shared `policy.*` keys that only others take. One that none takes stays."""
    lacking = {
        policy: {key for key in keys if key.startswith("policy.") and key.split(".")[1] not in parameters}
        for policy, parameters in taken.items()
    }
    unknown = set.intersection(*lacking.values())
    return {policy: missing - unknown for policy, missing in lacking.items()}


def _check_size(policies: Sequence[str], sweep: Mapping[str, Sequence[Any]], seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}")
    if len(set(policies)) < len(policies):
        raise InputError("a policy is named twice; to compare two settings of one, write NAME,KEY=VALUE")
    for key, values in sweep.items():
        if key in _NOT_SWEPT:
            raise InputError(f"{key} cannot be swept: use {_NOT_SWEPT[key]}")
        texts = set(map(setting_text, values))
        if not values or "" in texts or len(texts) < len(values):
            raise InputError(f"the sweep of {key} needs one or more values, all different, as in {key}=V1,V2")
    runs = len(policies) * seeds * math.prod(map(len, sweep.values()))
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}: use fewer seeds or values")
