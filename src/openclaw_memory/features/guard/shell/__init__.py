"""Reading a command line into its effects, without running it."""
