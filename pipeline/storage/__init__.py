"""Keeping things on disk: paths, digests, checksummed folders, arrays, tables and locks."""
