"""Which code a run uses, so that an edit to that code repeats the run.

Code is counted in whole files. `builtin.py` finds Pocketline's own, `importing.py` runs the user's
from their files, and `codebase.py` puts the two together for one command.
"""
