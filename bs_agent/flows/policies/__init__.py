"""The stations' own policies for flows."""
