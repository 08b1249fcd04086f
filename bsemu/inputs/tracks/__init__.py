"""Users who follow recorded positions, from the file to their stays at stations."""
