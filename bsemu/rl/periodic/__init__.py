"""Stations that set their knobs once a period, and leave each decision to the compiled engine."""
