"""Tables and pictures in, a page out."""
