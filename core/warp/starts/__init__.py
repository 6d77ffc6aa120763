"""The ways to a first guess. `base.py` says what each must supply."""
