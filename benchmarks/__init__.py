"""Fractor beside its peers, and the checks that are too slow for the tests. Run `python -m benchmarks --help`."""
