"""Showing leaderboards: as tables in several formats, and as an HTML page with pictures."""
