"""A trained model that labels new inputs, and the file that it is stored in."""
