"""What a user is told when their policy is wrong."""

import re

import pytest

from bs_agent.calls.stations import TAKE
from simclock.errors import InputError, RunError
from tests.bs_agent.plugins.worlds import CALLS, FLOWS, POLICIES, TWINS, world_under
from tests.hosts import run_hosts, world_of

LIGHT = {"duration": "15min", "traffic": {"handoff_probability": 0, "erlangs": 1}}


@pytest.fixture(scope="module")
def fifth_arrival():
    """The first station to have one, and when."""
    counts = dict.fromkeys(range(49), 0)
    trace = run_hosts(world_of("fixed", **LIGHT), trace=True).trace
    for row in trace[trace["action"] == TAKE]:
        counts[row["station"]] += 1
        if counts[row["station"]] == 5:
            return f"station {row['station']} at {row['time_us'] / 1e6:.6f} s: Faulty.choose_take"
    raise AssertionError


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    ("fault", "line", "cause"),
    [
        (0, 'raise ValueError("out of ideas")', "ValueError: out of ideas"),
        (1, "self.table[self.count] = 1", "IndexError"),
        (2, "view.hops(view.neighbours)", "IndexError: no such neighbour"),
        (3, "// (self.fault - 3)", "ZeroDivisionError"),
        (4, "view.is_nominal(-1)", "IndexError: no such channel"),
        (5, "return TABLE[self.count]", "IndexError"),
        (6, "in choose_take", "returned -2, but must return BLOCK or one of view.candidates, which are ["),
        (7, "in choose_take", "returned 70, but must"),
    ],
)
def test_a_failure_names_the_station_the_time_and_the_line(fault, line, cause, plain, fifth_arrival):
    with pytest.raises(RunError) as caught:
        run_hosts(world_under("Faulty", LIGHT, fault=fault, plain=plain))
    message = str(caught.value)
    assert message.startswith(fifth_arrival)
    assert line in message and cause in message
    assert {file.rpartition("/")[2] for file in re.findall(r'File "(.*?)"', message)} == {"policies.py"}


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    ("fault", "cause"), [(0, r"returned 2, but must return HERE"), (1, r"(?s)users\(2\).*no such side")]
)
def test_failures_with_flows(fault, cause, plain):
    with pytest.raises(RunError, match=cause):
        run_hosts(world_under("Faulty", FLOWS, fault=fault, plain=plain))


def test_a_compiled_array_keeps_its_shape():
    with pytest.raises(RunError, match="must keep the shape"):
        run_hosts(world_under("Faulty", LIGHT, fault=8))


@pytest.mark.parametrize("value", [None, -1, 0.0, "0", [0], 2**70, "exit"])
def test_a_departure_must_give_up_a_held_channel(value):
    with pytest.raises(RunError, match="SystemExit" if value == "exit" else re.escape(f"returned {value!r}, but")):
        run_hosts(world_under("Returning", value=value))


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("Absent", {}, "has no class Absent; .*Gossip"),
        ("Gossip", {"spicy": 1}, "policy.spicy: unknown key; Gossip takes spice"),
        ("Gossip", {"spice": "hot"}, "policy.spice: .*number"),
        ("Demanding", {}, "policy.depth: missing"),
        ("Demanding", {"depth": 1.5}, "policy.depth: .*integer"),
        ("Demanding", {"depth": 0}, r"(?s)__init__ failed.*1 / depth"),
        ("Misspelt", {}, "never calls Misspelt.choose_relase"),
        ("Hoarder", {}, "self.seen holds a set"),
        ("Wordy", {}, "self.table must be a number or an array"),
        ("Prying", {}, r"(?s)cannot be compiled.*Unknown attribute 'tables'.*policies\.py"),
        ("Forgetful", {}, "self has no attribute 'never_set'"),
        ("Retyping", {}, "an attribute of float32 cannot become"),
        ("Fractional", {}, "must always return a whole number, not float64"),
    ],
)
def test_a_class_that_cannot_run_is_refused(name, parameters, cause):
    with pytest.raises(InputError, match=cause):
        run_hosts(world_under(name, **parameters))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read .*mine.py: No such file"),
        ("class Mine(:\n", r"(?s)mine\.py\", line 1.*SyntaxError"),
        ("\nimport absent_module\n", r"(?s)line 2.*No module named 'absent_module'"),
        ("class Mine: pass\n", "needs a method choose_take"),
        ("class Mine:\n  report_size = -1\n  def choose_take(self, view): pass\n", "report_size must be"),
        ("class Mine:\n  learned = 'w'\n  def choose_take(self, view): pass\n", "learned must be a tuple"),
        ("class Mine:\n  learned = ('w',)\n  def choose_take(self, view): pass\n", "'w', which __init__ does not set"),
        ("class Mine:\n  logs = ('a b',)\n  def choose_take(self, view): pass\n", "logs must be a tuple"),
        ("class Mine:\n  def on_timer(self, view): pass\n  choose_take = on_timer\n", "needs timer_s"),
        ("import bsemu\nbsemu.run(policy=__file__)\n", "runs itself"),
    ],
)
def test_a_file_that_cannot_run_is_refused(text, cause, tmp_path):
    if text:
        (tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=cause):
        world_under("Mine", file=tmp_path / "mine.py")


def test_the_class_is_named_unless_there_is_only_one():
    assert world_of(str(TWINS), **FLOWS).plan.stations
    with pytest.raises(InputError, match="needs :CLASS"):
        world_of(str(POLICIES), **CALLS)
