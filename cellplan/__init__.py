"""Space: sites, adjacency, interference, nominal channels and the split into hosts."""
