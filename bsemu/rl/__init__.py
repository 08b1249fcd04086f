"""Environments for reinforcement learning, which step the engine that `bsemu run` runs. They need the extra `rl`."""

try:
    import gymnasium

    from bsemu.rl.central import CentralEnv, CentralVectorEnv
    from bsemu.rl.stations import StationsEnv
except ModuleNotFoundError as error:
    error.add_note("bsemu's environments need its extra: pip install 'bsemu[rl]'")
    raise

__all__ = ["CentralEnv", "CentralVectorEnv", "StationsEnv"]

gymnasium.register(
    "bsemu/Central-v0",
    entry_point="bsemu.rl.central:CentralEnv",
    vector_entry_point="bsemu.rl.central:CentralVectorEnv",
)
