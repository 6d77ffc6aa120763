"""Panel."""

CLASSES: tuple[type, ...] = ()
