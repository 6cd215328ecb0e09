"""Starting, continuing, loading and scoring runs. Private."""
