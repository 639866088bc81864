"""The files that the evaluate stage writes: each run's folder, and one for the whole command."""
