"""Each compiled primitive against its plain Python form, and against NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from simclock.jit.kernel import kernel
from simclock.jit.maths import count_bits, exp, log, lowest_bit
from simclock.jit.simd import below, bit_counts, equal, put, root, row8, row16, row64, total, where, zeros16


@kernel
def every_operation(mask, floats, small, words, out, numbers):
    first, second = row16(floats, 0), row16(floats, 1)
    put(out, 0, root(first * first + np.float32(1)) / second - first)
    put(out, 1, where(mask, first, zeros16()) + where(mask >> 3, 2, second))
    put(out, 2, bit_counts(row8(words, (1, 0)) & mask, row8(words, (0, 1))))
    out[3, 0] = total(first)
    numbers[0], numbers[1] = below(row64(small, 1), 3), equal(row64(small, 0), 2)
    numbers[2], numbers[3] = count_bits(mask), lowest_bit(mask)


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.integers(-(2**63) + 1, 2**63 - 1), st.integers(0, 1000))
def test_lanes_give_the_same_bits_compiled_and_not(mask, seed):
    rng = np.random.default_rng(seed)
    floats, small = rng.normal(size=(2, 16)).astype(np.float32), rng.integers(-2, 6, (2, 64), np.int16)
    words = rng.integers(-(2**63), 2**63 - 1, (2, 2, 8))
    results = []
    for function in (every_operation, every_operation.function):
        out, numbers = np.zeros((4, 16), np.float32), np.zeros(4, np.int64)
        function(np.int64(mask), floats, small, words, out, numbers)
        results.append((out.tobytes(), numbers.tolist()))
    assert results[0] == results[1]
    assert numbers[2] == (mask % 2**64).bit_count()


@kernel
def exp_and_log(powers, raised, logarithms):
    for place in range(len(powers)):
        raised[place] = exp(powers[place])
        logarithms[place] = log(raised[place])


def test_exp_and_log_are_as_close_as_they_say():
    powers = np.linspace(-600, 600, 100_003)
    raised, logarithms = np.empty_like(powers), np.empty_like(powers)
    exp_and_log(powers, raised, logarithms)
    np.testing.assert_allclose(raised, np.exp(powers), rtol=4e-6)
    np.testing.assert_allclose(logarithms, np.log(raised), rtol=0, atol=1e-9)
