"""Files, state, settings, HTTP, keys and processes."""
