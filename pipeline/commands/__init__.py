"""One module for each command. Nothing else parses arguments or prints."""
