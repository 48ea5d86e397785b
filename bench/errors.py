"""The one error that the benchmark raises itself."""


class BenchmarkError(Exception):
    """A contestant failed or gave a wrong result, so there is no figure to report."""
