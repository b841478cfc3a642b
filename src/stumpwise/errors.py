"""The one error that blames the input."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""
