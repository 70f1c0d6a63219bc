"""One adapter per host. Hosts translate and nothing else."""
