"""Settings → a plan → stages → finished runs. It holds a run's identity, and no mathematics."""
