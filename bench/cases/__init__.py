"""One module a case. Each has `run(testbed)`, which returns its lines of the report."""
