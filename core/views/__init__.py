"""Pictures of a fit: colours for the vertices of both meshes, and their legend."""
