"""The hooks of this feature."""
