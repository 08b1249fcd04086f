"""Rerunning the experiments of Sørnes (2018) and of Combes et al. (2013)."""
