"""Plots: data in, picture out. Draw from one thread only, as Matplotlib requires."""
