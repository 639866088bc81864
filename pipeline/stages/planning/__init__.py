"""Working out, before any training, which runs a command asks for and whether they can run."""
