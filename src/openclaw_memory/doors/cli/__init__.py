"""The command line. `main` is the group; a feature adds its own commands through the `cli` hook."""
