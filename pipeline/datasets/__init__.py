"""Data sets. Each `data=NAME` is a module here with `load(downloads, **options) -> Dataset`."""
