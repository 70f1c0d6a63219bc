"""Layer I: the hard facts in CORE.md."""
