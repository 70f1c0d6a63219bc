"""The timer that calls `tick`."""
