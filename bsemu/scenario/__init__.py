"""Scenarios: what is simulated, and how users write it down."""
