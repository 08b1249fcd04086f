"""A few of the trials of benchmarks/survival.py."""

import random
import signal

import pytest

from tests.bsemu.backends.trials import Trials


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("trials"), random.Random(1))


def test_a_host_is_killed_at_a_random_moment(trials):
    assert "host" in trials.lose_a_host("zmq", signal.SIGKILL)


def test_the_whole_run_is_killed_in_the_middle_of_a_checkpoint_and_resumed_on_other_hosts(trials):
    assert trials.lose_the_run("zmq", while_writing=True)
