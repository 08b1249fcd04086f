"""Centralized agents and offline tools for flows."""
