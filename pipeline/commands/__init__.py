"""One module for each command. Nothing else parses arguments or prints."""

import os

# threadpoolctl cannot limit Apple's BLAS, which takes this instead if NumPy is not yet loaded.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
