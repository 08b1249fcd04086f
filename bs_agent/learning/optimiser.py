"""The rules by which a learner's weights move. They work on single numbers and on vectors alike."""

from typing import Any, NamedTuple

from simclock.jit.kernel import inline, jit_methods
from simclock.jit.simd import root


@inline
def toward(value: Any, target: Any, share: Any) -> Any:
    """A step of a running mean; also of averaging with a neighbour, and of following a natural gradient."""
    return value + (target - value) * share


@jit_methods
class RmsProp(NamedTuple):
    """Divides the gradient by its recent root mean square, so that one step size suits any load."""

    step: float  # a negative one reverses the gradient
    halving_steps: float  # after so many steps the size is a half, after twice as many a third, and so on
    floor: float  # added to the mean square

    def change(self, gradient: Any, mean_square: Any, steps: Any) -> Any:
        step = float(self.step * self.halving_steps / (self.halving_steps + steps))
        return gradient * step / root(mean_square + self.floor)
