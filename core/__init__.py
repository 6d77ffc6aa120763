"""The headless core: numpy, scipy and the standard library."""
