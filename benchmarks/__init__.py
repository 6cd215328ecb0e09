"""The commands behind the figures in the docs. Run them from the repository root with `python -m`."""
