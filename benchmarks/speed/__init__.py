"""Our speed beside that of transformers, and what it costs."""
