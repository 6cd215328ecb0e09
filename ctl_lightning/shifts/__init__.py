"""Simulated shifts: pure functions from examples and a seed to examples. Private."""
