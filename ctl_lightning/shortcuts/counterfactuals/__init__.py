"""Copies of training texts that say the opposite, and have the opposite label (after Wang and Culotta 2021)."""
