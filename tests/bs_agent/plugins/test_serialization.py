"""A plain policy's attributes come back as they were, and a compiled one's fingerprint misses no edit."""

import sys
from collections import Counter, defaultdict, deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from bs_agent.plugins import serialization
from bs_agent.plugins.source import Source
from simclock.jit.user_classes import tag_of

KEYS = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.tuples(st.integers(), st.binary())
NUMBERS = arrays.arrays(
    arrays.floating_dtypes() | arrays.integer_dtypes(endianness="="), arrays.array_shapes(min_side=0)
)
VALUES = st.recursive(
    KEYS | st.floats() | st.integers(-(2**70), 2**70) | NUMBERS | arrays.from_dtype(np.dtype(np.float32)),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner)
        | st.dictionaries(KEYS, inner)
        | st.builds(deque, st.lists(inner), st.just(3))
    ),
    max_leaves=8,
)


@given(st.lists(VALUES, min_size=1, max_size=3))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_values_come_back(values):
    rows = serialization.save([SimpleNamespace(value=value) for value in values], SimpleNamespace())
    for value, row in zip(values, rows, strict=True):
        serialization.load(restored := SimpleNamespace(), row)
        with np.printoptions(floatmode="unique"):
            assert repr(restored.value) == repr(value)


def test_mappings_keep_the_class_that_init_gave_them():
    def fresh():
        return SimpleNamespace(table=defaultdict(lambda: defaultdict(float)), counts=Counter("a"))

    used = fresh()
    used.table[1][2] += 0.5
    del used.counts["a"]
    serialization.load(restored := fresh(), serialization.save([used], fresh())[0])
    assert (restored.table[1][2], restored.table[1][3], restored.table[4][5], restored.counts["a"]) == (0.5, 0, 0, 0)


@pytest.mark.parametrize("value", [{1}, print, np.array([None]), [defaultdict(int)]])
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(serialization.UnsavableError, match=r"self\.value holds"):
        serialization.save([SimpleNamespace(value=value)], SimpleNamespace())


POLICY = """
import numpy as np
import {sibling} as sibling
WEIGHTS = np.zeros(5000)
WEIGHTS[2500] = sibling.FIRST
def helper(scale=2):
    return scale * WEIGHTS[0] + sibling.more()
class Base:
    limit = 3
    def worth(self):
        return [helper() + 4 for _ in range(self.limit)]
class Mine(Base):
    def choose_take(self, view):
        return self.worth()[5]
"""
SIBLING = """
import numba
FIRST = 1
BONUS = 6
@numba.njit
def more():
    return BONUS + 7
"""


@pytest.mark.parametrize("number", ["= 1", "=2", "= 3", "+ 4", "[5]", "= 6", "+ 7"])
def test_any_edit_that_compiled_code_could_see_changes_the_fingerprint(number, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def fingerprint(replacement):
        (tmp_path / "sibling_of_mine.py").write_text(SIBLING.replace(number, replacement))
        text = POLICY.format(sibling="sibling_of_mine").replace(number, replacement)
        policy = Source.named(f"{tmp_path}/mine.py:Mine", text.encode()).load("choose_take")
        del sys.modules["sibling_of_mine"]
        return tag_of(policy(), ("choose_take", "", "", "", ""), {})

    edited = "".join("9" if each.isdigit() else each for each in number)
    assert fingerprint(number) == fingerprint(number) != fingerprint(edited)
