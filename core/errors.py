"""The one exception that users are meant to see, and the wording of its messages."""

from collections.abc import Sequence

_SHOWN, _LONGEST = 10, 300  # entries, and letters in each


class InputError(ValueError):
    """Input that cannot be used. The message names the input and the cause, and is shown as it is."""


def failure_reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"Unexpected {type(error).__name__}: {error}"


def listed(names: Sequence[str], separator: str = ", ", most: int = _SHOWN) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(name[:_LONGEST] for name in names[:most]) + more
