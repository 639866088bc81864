"""Comparing finished runs.

`grouping` sorts runs into the `Setup` and `Group` of `setups`. `comparison` sets one setup against
a baseline with the statistics in `paired`, and `leaderboard` ranks a group's setups.
"""
