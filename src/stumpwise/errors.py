"""The error and the warning that blame the input."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class UnknownLabelsWarning(UserWarning):
    """Most of a column's labels are ones that the model never saw."""
