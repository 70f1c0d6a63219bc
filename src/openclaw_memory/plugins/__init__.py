"""Loading plugins and calling their hooks, and the kit for their commands."""
