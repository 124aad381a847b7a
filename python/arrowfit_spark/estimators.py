"""The Spark ML estimators."""

from collections.abc import Sequence
from typing import TypeVar

from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from arrowfit_spark.columns import vector_columns
from arrowfit_spark.dealing import Layout, Source
from arrowfit_spark.models import ArrowfitClassificationModel, ArrowfitModel, ArrowfitRegressionModel
from arrowfit_spark.params import ArrowfitParams, ClassifierParams
from arrowfit_spark.training import Flags, train

M = TypeVar("M", bound=ArrowfitModel)


class ArrowfitEstimator(Estimator[M], ArrowfitParams, DefaultParamsWritable):
    """What the classifier and the regressor share."""

    def _train(self, dataset: DataFrame, model: M) -> M:
        label, weight = self.getLabelCol(), self.getWeightCol() if self.isDefined(self.weightCol) else ""
        labels, named = [label, weight] if weight else [label], self._named_features(dataset)
        if not set(named).isdisjoint(labels):
            raise ValueError("the label and weight columns cannot be features too")
        features = named or [name for name in dataset.columns if name not in labels]
        partitions = self.getOrDefault(self.partitions)
        workers = partitions or dataset.sparkSession.sparkContext.defaultParallelism
        rounds = self.getOrDefault(self.rounds) if workers > 1 else 0
        layout = Layout(workers, rounds, self.getSeed() % 2**64, is_automatic=not partitions)
        flags = self._flags(model.task, weight, named, layout.seed)
        content = train(
            Source(dataset, features, labels), layout, flags, self._programs(), self.getOrDefault(self.plugins)
        )
        self._copyValues(model)
        model._adopt(content)
        return model

    def _named_features(self, dataset: DataFrame) -> list[str]:
        """Returns the features that the user chose, or by Spark's custom a vector called "features"."""
        listed: list[str] = self.getOrDefault(self.featureCols)
        if listed and self.isSet(self.featuresCol):
            raise ValueError("set featuresCol or featureCols, not both")
        if not listed and (self.isSet(self.featuresCol) or self.getFeaturesCol() in vector_columns(dataset)):
            return [self.getFeaturesCol()]
        return list(dict.fromkeys(listed))

    def _flags(self, task: str, weight: str, named: Sequence[str], seed: int) -> Flags:
        options = [f"--set={key}={value}" for key, value in self.getOrDefault(self.options).items()]
        epochs = [f"--epochs={count}"] if (count := self.getOrDefault(self.epochs)) else []
        features = ['--features="' + name.replace('"', '""') + '"' for name in named]  # the flag takes a line of CSV
        survey = [f"--task={task}", f"--target={self.getLabelCol()}", f"--weight={weight}", *features]
        preset = [f"--preset={name}"] if (name := self.getOrDefault(self.preset)) != "default" else []
        return Flags(
            check=[f"--task={task}", *options],
            survey=survey,
            start=[*survey, *options, *preset, *epochs, f"--seed={seed}"],
            train=[f"--weight={weight}", *epochs],
        )


class ArrowfitClassifier(
    ArrowfitEstimator[ArrowfitClassificationModel], ClassifierParams, DefaultParamsReadable["ArrowfitClassifier"]
):
    """Trains a classifier. Labels may be numbers, strings or booleans."""

    def _fit(self, dataset: DataFrame) -> ArrowfitClassificationModel:
        return self._train(dataset, ArrowfitClassificationModel())


class ArrowfitRegressor(ArrowfitEstimator[ArrowfitRegressionModel], DefaultParamsReadable["ArrowfitRegressor"]):
    """Trains a regression."""

    def _fit(self, dataset: DataFrame) -> ArrowfitRegressionModel:
        return self._train(dataset, ArrowfitRegressionModel())
