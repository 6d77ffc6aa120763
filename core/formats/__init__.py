"""The model file and landmark files."""
