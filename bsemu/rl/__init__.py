"""Environments for reinforcement learning, which step the engine that `bsemu run` runs. They need the extra `rl`."""

try:
    import gymnasium

    from bsemu.rl.central import CentralEnv, CentralVectorEnv
    from bsemu.rl.models import as_policy
    from bsemu.rl.periodic.environment import ParallelStationsEnv
    from bsemu.rl.stations import StationsEnv
except ModuleNotFoundError as error:
    error.add_note("bsemu's environments need its extra: pip install 'bsemu[rl]'")
    raise

__all__ = ["CentralEnv", "CentralVectorEnv", "ParallelStationsEnv", "StationsEnv", "as_policy"]

gymnasium.register(
    "bsemu/Central-v0",
    entry_point="bsemu.rl.central:CentralEnv",
    vector_entry_point="bsemu.rl.central:CentralVectorEnv",
    # Gymnasium's wrappers would hide `action_masks` and `state`. The environment keeps the order itself.
    order_enforce=False,
    disable_env_checker=True,
)
