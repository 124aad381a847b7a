"""scikit-learn estimators that train and predict with the arrowfit executables."""

from importlib import import_module
from typing import TYPE_CHECKING

from arrowfit._errors import ArrowfitError, ArrowfitWarning

__all__ = ["ArrowfitClassifier", "ArrowfitError", "ArrowfitRegressor", "ArrowfitWarning"]

if TYPE_CHECKING:
    from arrowfit._estimators import ArrowfitClassifier, ArrowfitRegressor
else:

    def __getattr__(name: str) -> object:
        """Imports the estimators on first use: Spark's executors import this package without scikit-learn."""
        if name not in __all__:
            raise AttributeError(f"module 'arrowfit' has no attribute {name!r}")
        return getattr(import_module("arrowfit._estimators"), name)


def __dir__() -> list[str]:
    return __all__
