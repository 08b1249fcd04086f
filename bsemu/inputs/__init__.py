"""Users' traffic files, turned into demand."""
