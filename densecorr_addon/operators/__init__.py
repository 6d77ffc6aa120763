"""Operators: they read settings, call the core, write through the adapter and report."""
