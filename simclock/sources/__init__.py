"""Where events come from. Each is a `simclock.schedule.EventSource`."""
