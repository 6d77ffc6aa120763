"""What is drawn over the 3D viewport. None of it is scene data, so none of it can be left behind."""
