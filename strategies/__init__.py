"""Bars in, probabilities out. No clock, disk or network."""
