"""Layer II: the append-only log of what happened."""
