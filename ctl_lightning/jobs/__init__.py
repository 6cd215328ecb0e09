"""Whole jobs built on runs. Private."""
