"""Measurements of a feature, one a file. They decide nothing: the rules do."""
