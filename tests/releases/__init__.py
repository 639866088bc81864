"""What the tests need to run a released commit beside the working tree."""
