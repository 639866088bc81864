"""Paths, digests and checksummed folders."""
