"""Running jobs of the core in a process of their own."""
