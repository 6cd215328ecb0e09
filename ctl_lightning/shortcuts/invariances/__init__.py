"""Sets of words that a model should treat alike: reading them, growing them, and merging their members."""
