"""Lessons distilled from finished conversations."""
