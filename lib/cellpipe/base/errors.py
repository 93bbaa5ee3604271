"""The error that a user's mistake raises."""


class InputError(ValueError):
    """A fault in what the user gave. The message is one line with the cause and the remedy."""
