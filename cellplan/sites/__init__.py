"""Site lists: from rows of a table to stations and their adjacency."""
