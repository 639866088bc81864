"""Features of images. `extraction.py` says how to write your own."""
