"""Meshes, welding, sampling, closest points and Procrustes analysis."""
