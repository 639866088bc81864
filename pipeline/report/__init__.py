"""`pocketline report`: the runs in the store as one CSV file and one HTML page."""
