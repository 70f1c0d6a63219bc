"""Checks that prove memory works."""
