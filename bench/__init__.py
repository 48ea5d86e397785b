"""Spile against the fastest common ways of doing the same job. Run `python -m bench --help` from the root."""
