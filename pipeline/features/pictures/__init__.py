"""From a picture that somebody took or drew to the digit on it. No run uses this code."""
