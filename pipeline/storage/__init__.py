"""What the machine provides: paths, digests, folders that are whole or not there, and threads."""
