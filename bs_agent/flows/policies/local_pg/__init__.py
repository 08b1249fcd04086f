"""`local-pg` for flows: a softmax for each zone, and two ways to estimate its gradient."""
