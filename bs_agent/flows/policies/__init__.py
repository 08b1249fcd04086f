"""The stations' own policies for flows, one to a file."""
