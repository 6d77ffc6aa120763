"""The terms of the energy, and the inlier weights of the samples. `base.py` says what each is given."""
