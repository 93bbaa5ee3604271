"""Link cells in time-lapse microscopy into lineages, repair their masks and score the result.

Axes are (t, z, y, x) throughout. Sub-packages load only when imported; docs/architecture.md lists them.
"""

__version__ = "0.1.0"


class InputError(ValueError):
    """A fault in what the user gave. The message is one line with the cause and the remedy."""
