"""What the machine provides: threads, memory, and a way to report progress."""
