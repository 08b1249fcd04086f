"""Learning the values of channels. The centralized agents use the table and the choosing too."""
