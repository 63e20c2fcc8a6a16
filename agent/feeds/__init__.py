"""Where bars come from: the terminal, or a file."""
