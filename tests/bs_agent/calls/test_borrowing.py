import numpy as np
import pytest

from simclock.settings import MINUTE_US
from tests.hosts import run_hosts, world_of


def borrowing(borrow="all", guard=0, rows=4, cols=24, **keys):
    policy = {"name": "local-pg", "borrow": borrow, "guard": guard}
    return world_of(policy, network={"rows": rows, "cols": cols}, **{"duration": "40min", **keys})


@pytest.mark.parametrize("borrow", ["all", "handoffs"])
def test_any_split_and_a_resume_give_one_digest(borrow):
    world = borrowing(borrow)
    whole = run_hosts(world, trace=True)
    assert whole.state.rows["moves_asked"].sum() > 50
    assert whole.total("reuse_violations") == 0
    for hosts in (2, 7):
        split = run_hosts(world, world.owners(hosts), trace=True)
        assert split.digest == whole.digest
        assert np.array_equal(split.trace, whole.trace)
    half = run_hosts(world, world.owners(3), [10 * MINUTE_US])
    assert run_hosts(world, world.owners(5), start=(10 * MINUTE_US, half.state)).digest == whole.digest
