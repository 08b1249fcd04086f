"""Centralized agents for calls."""
