"""A finished run as everything else reads it: `RunResult`, and the names that a run goes by."""
