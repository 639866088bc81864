"""Finished runs in; choices, tests and tables out."""
