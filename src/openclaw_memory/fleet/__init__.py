"""Many agents from one folder of blocks."""
