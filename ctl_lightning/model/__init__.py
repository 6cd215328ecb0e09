"""The `Model`, which is the only thing that answers, and its parts. No Lightning."""
