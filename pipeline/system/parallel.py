"""The names of `threads.py`, `blocks.py` and `caching.py`, until their users import from there."""

from pipeline.system.blocks import by_blocks, by_slices, row_by_row, slices
from pipeline.system.caching import cached_property
from pipeline.system.threads import cores, parallel_map, stream

__all__ = [
    "by_blocks",
    "by_slices",
    "cached_property",
    "cores",
    "parallel_map",
    "row_by_row",
    "slices",
    "stream",
]
