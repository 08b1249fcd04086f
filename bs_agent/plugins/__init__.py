"""Users' own station policies: what they see, how they are loaded and compiled, and what they keep."""
