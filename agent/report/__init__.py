"""Results, read from the journal alone."""
