"""The command line: the same calls as the operators make, from files."""
