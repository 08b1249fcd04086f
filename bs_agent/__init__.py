"""The station, its policies and learners, and the host that runs stations."""
