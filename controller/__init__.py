"""The centralized agents, which may see the whole network."""
