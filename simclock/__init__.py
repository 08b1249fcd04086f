"""Time: random streams, demand, the event schedule and the clock. Also the tools for compiled code."""
