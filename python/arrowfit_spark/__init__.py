"""Spark ML estimators and models that train and score with the arrowfit programs."""

from arrowfit import ArrowfitError
from arrowfit_spark.estimators import ArrowfitClassifier, ArrowfitRegressor
from arrowfit_spark.models import ArrowfitClassificationModel, ArrowfitRegressionModel

__all__ = [
    "ArrowfitClassificationModel",
    "ArrowfitClassifier",
    "ArrowfitError",
    "ArrowfitRegressionModel",
    "ArrowfitRegressor",
]
