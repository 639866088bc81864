"""The loops that Numba compiles. Only `pipeline/training/` calls them.

| File | Holds |
|---|---|
| `jit.py` | the decorators that compile them |
| `vectors.py` | dot products, lengths and the update of w |
| `cosines.py` | counting mistakes in single precision |
| `record.py` | what a walk writes, and its random numbers |
| `any_width.py` | the walk of a rule |
| `two_features.py` | a faster walk for PLA on two features |
| `replay.py` | the weights of a finished walk at any iteration |

A point is a mistake if y·(w·x) ≤ 0, with w[0]·x[0] + w[1]·x[1] + … added from left to right.
Faster sums round differently, so they are trusted only where rounding cannot change the sign.
"""
