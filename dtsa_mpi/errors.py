"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """The machine failed a valid run: a full disk, a dead rank."""
