"""Reading OpenClaw's conversations."""
