"""Channel allocation for calls."""
