"""The package's exception and warning types."""


class ArrowfitError(RuntimeError, ValueError):
    """arrowfit rejected its input or failed. It is a ValueError, which is what scikit-learn expects for invalid data."""


class ArrowfitWarning(UserWarning):
    """A warning that arrowfit logged."""
