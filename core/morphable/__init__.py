"""A Model as a space of faces: sliders, regions, and the fit of the model alone."""
