"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Input that cannot be used. The message names the input and the cause, and is shown as it is."""
