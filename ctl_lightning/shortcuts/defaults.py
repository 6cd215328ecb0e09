"""The audit's default settings, apart so that `--help` can show them without loading anything."""

DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STRESS_FEATURES = 30
STRESS_TEXTS = 100
