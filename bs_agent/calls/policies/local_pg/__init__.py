"""`local-pg` for calls: features, a softmax over them, and its gradient."""
