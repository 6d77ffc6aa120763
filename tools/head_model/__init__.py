"""Heads drawn from MakeHuman's CC0 data, from which the bundled model is trained."""
