"""How good a classifier the defaults give."""
