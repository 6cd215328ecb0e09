"""The data that the studies run on: corpora, and the cues that are planted in them."""
