"""Calls over an imperfect backhaul: the claim protocol, and stations that ask a controller."""
