"""The stations' own policies for calls, one to a file."""
