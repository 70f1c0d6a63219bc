"""Pre-flight checks of the OpenClaw that a workspace is installed in."""
