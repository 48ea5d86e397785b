"""The errors that the benchmark raises itself."""


class BenchmarkError(Exception):
    """A contestant failed or gave a wrong result, so there is no figure to report."""


class NotInstalledError(Exception):
    """A peer is missing, so its case is skipped. The message says how to get it."""
