"""Measurements of the audit, and planted shortcuts that other benchmarks can reuse."""
