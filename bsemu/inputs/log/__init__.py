"""Recorded calls or flows, from a table of any length and order to a file of legs."""
