"""What the suites share: servers, databases and a runner for the program."""
