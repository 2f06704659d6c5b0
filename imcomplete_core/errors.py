"""The one exception that is meant for the user to read."""


class ImCompleteError(ValueError):
    """Something about the input or the set-up is wrong. The message says what to do."""
