"""Nominal channels: those that a station can always use, because no interferer has them."""
