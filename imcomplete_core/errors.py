"""The exceptions that are meant for the user to read."""


class ImCompleteError(ValueError):
    """Something about the input or the set-up is wrong. The message says what to do."""


class ModelError(ImCompleteError):
    """A model cannot be loaded, so no other picture would fare better."""
