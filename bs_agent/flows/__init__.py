"""Data flows: stations share their time among flows, and decide where those of shared zones go."""
