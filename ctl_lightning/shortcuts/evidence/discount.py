"""What the evidence of a text's words is worth in sum."""

import numpy as np

# Words are not independent, so their summed evidence is discounted, and more so beyond this many.
TEMPER, FULL_EVIDENCE_WORDS = 0.8, 30


def discount(words: np.ndarray) -> np.ndarray:
    """What the summed evidence of so many words is multiplied by, besides `TEMPER`."""
    return np.sqrt(FULL_EVIDENCE_WORDS / words.clip(min=FULL_EVIDENCE_WORDS))
