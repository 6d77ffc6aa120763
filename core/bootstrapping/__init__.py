"""Learning a Model from scans that are not in correspondence."""
