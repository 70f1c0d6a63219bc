"""Finding passages in the workspace's Markdown."""
