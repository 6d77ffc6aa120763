"""DenseCorr: dense correspondence between 3D meshes."""
