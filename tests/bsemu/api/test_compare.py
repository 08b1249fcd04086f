import numpy as np
import pytest

import bsemu
from bsemu import InputError
from bsemu.api.comparing import default_policies, plan_cases
from bsemu.scenario.load import read_draft
from tests.bsemu.small import SMALL, rows_of

POLICIES = ["fixed", "local-pg", "local-pg,init=zero"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    sweep = {"traffic.erlangs": np.array([3, 5])}
    return folder, bsemu.compare(SMALL, policies=POLICIES, seeds=3, seed=5, sweep=sweep, out=folder, report=False)


def test_each_run_is_the_run_that_it_would_be_alone(swept):
    for case in swept[1].cases:
        alone = [bsemu.run(SMALL, policy=case.policy, seed=seed, overrides=case.point) for seed in (5, 6, 7)]
        assert case.digests == [result.digest for result in alone]
        assert case.metrics["blocking_total"].values == [result.metrics["blocking_total"] for result in alone]
        curves = [result.series.each["blocking_total"] for result in alone]
        assert case.series.each["blocking_total"].mean == pytest.approx(np.mean(curves, axis=0))
    assert len({digest for case in swept[1].cases for digest in case.digests}) == 18


def test_differences_are_from_the_first_policy_at_the_same_point(swept):
    fixed, learner = (swept[1].case(policy, {"traffic.erlangs": 5}) for policy in POLICIES[:2])
    expected = np.subtract(learner.metrics["blocking_new"].values, fixed.metrics["blocking_new"].values)
    assert learner.differences["blocking_new"].values == expected.tolist()
    assert fixed.differences == {}


def test_the_folder_holds_the_comparison(swept):
    folder, comparison = swept
    assert bsemu.load_results(folder).model_dump() == comparison.model_dump()
    runs = rows_of(folder / "runs.csv")
    assert [row["digest"] for row in runs] == [digest for case in comparison.cases for digest in case.digests]
    means = [float(row["mean"]) for row in rows_of(folder / "summary.csv") if row["metric"] == "blocking_new"]
    assert means == [case.metrics["blocking_new"].mean for case in comparison.cases]
    with pytest.raises(InputError, match="exists already"):
        bsemu.compare(SMALL, out=folder)


def test_a_policy_key_goes_to_the_policies_that_have_it():
    cases = plan_cases(read_draft(SMALL), {"policy.init": "zero"}, ["fixed", "local-pg"], {}, 1)
    assert [getattr(case.scenario.policy, "init", None) for case in cases] == [None, "zero"]


def test_a_users_policy_is_found_beside_its_scenario_and_gets_its_own_keys(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    def __init__(self, place=0, other=0): self.place = place\n"
        "    def choose_take(self, view): return view.candidates[self.place]\n"
    )
    (tmp_path / "study.toml").write_text('[policy]\nname = "mine.py:Mine"\nother = 3')
    draft = read_draft(tmp_path / "study.toml")
    mine, learner, *_ = plan_cases(draft, {}, default_policies(draft, {}), {"policy.place": [-1]}, 1)
    assert mine.scenario.policy.name == f"{tmp_path}/mine.py:Mine"
    assert mine.scenario.policy.model_extra == {"place": -1, "other": 3}
    assert learner.scenario.policy == bsemu.load_scenario().policy


def test_the_scenarios_own_policy_is_compared_first():
    assert default_policies(read_draft("thesis"), {}) == ["local-pg", "aa-vnet", "fixed", "random"]
    assert default_policies(read_draft(SMALL), {}) == ["fixed", "local-pg", "aa-vnet", "random"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"overrides": ["policy.innit=zero"]}, "policy.innit"),
        ({"sweep": {"traffic.erlangs": [3, -1]}}, "traffic.erlangs"),
        ({"sweep": {"traffic.erlangs": [3, 3]}}, "all different"),
        ({"sweep": {"seed": [1, 2]}}, "--seeds"),
        ({"sweep": {"policy.init": ["zero"]}, "policies": POLICIES}, "both swept and set"),
        ({"policies": ["fixed", "fixed"]}, "named twice"),
        ({"seeds": 0}, "--seeds"),
        ({"seeds": 10**9}, "limit"),
    ],
)
def test_a_faulty_comparison_is_refused(arguments, expected):
    with pytest.raises(InputError, match=expected):
        bsemu.compare(SMALL, **arguments)
