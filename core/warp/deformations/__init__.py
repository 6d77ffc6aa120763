"""The ways in which the reference may move. `base.py` says what each must supply."""
