"""The command line. It parses and prints, and decides nothing. Heavy modules are imported where they are used."""
