import pytest

from tests.checker import count_violations

CHAIN = {"a": ["b"], "b": ["a", "c"], "c": ["b"]}


def test_it_counts_only_interferers_on_one_channel_at_one_time():
    rows = [("a", "take", 1), ("c", "take", 1), ("b", "take", 2), ("b", "release", 2), ("a", "take", 2)]
    assert count_violations(CHAIN, 2, rows) == 0
    assert count_violations(CHAIN, 3, rows) == 1


def test_it_refuses_an_impossible_trace():
    with pytest.raises(AssertionError, match="does not hold"):
        count_violations(CHAIN, 2, [("a", "release", 1)])
