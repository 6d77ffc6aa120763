"""Mesh files, read into the coordinates and vertex order that the file states."""
