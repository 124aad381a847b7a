"""The Spark ML models, each of which holds an ordinary arrowfit model file."""

import os
import uuid
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

from pyspark.ml import Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReadable, MLWritable
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import BinaryType, BooleanType, DataType, DoubleType, StringType

from arrowfit import ArrowfitError
from arrowfit._child import Child, Report
from arrowfit_spark.columns import plain_columns
from arrowfit_spark.params import ArrowfitParams, ClassifierParams
from arrowfit_spark.programs import find_arrowfit
from arrowfit_spark.scoring import Scoring

# Whole-number labels below this are their own index in a vector, as Spark's evaluators expect,
# whichever classes the training data had. It equals arrowfit's limit on the number of classes.
INDEX_LABELS = 10_000
# Labels of any other type are numbers, and are predicted as doubles.
LABEL_TYPES: dict[str, DataType] = {
    "utf8": StringType(),
    "large_utf8": StringType(),
    "binary": BinaryType(),
    "large_binary": BinaryType(),
    "bool": BooleanType(),
}


class ArrowfitModel(Model, ArrowfitParams, MLWritable, MLReadable[Any]):
    """What the two models share. They come from fit, load or fromFile."""

    task: ClassVar[str]
    _content: bytes
    #: What `arrowfit inspect --json` says of the model.
    summary: Report

    @classmethod
    def fromFile(cls, path: str | os.PathLike[str], **params: Any) -> Self:
        """Reads a model file on the driver, such as one from `arrowfit train`. Any learner will do."""
        model = cls(**params)
        model._adopt(Path(path).read_bytes())
        if os.path.dirname(learner := model.summary["learner"]):
            raise ArrowfitError(f"{path} names its learner by a path, which a model file may not do")
        model._setDefault(learner=learner, labelCol=model.summary["target"])
        return model

    def toFile(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file on the driver, for the command line or the Go API."""
        Path(path).write_bytes(self._content)

    def write(self) -> "ModelWriter":
        """Returns the writer that save uses."""
        return ModelWriter(self)

    @classmethod
    def read(cls) -> "ModelReader":
        """Returns the reader that load uses."""
        return ModelReader(cls)  # type: ignore[arg-type]

    def _adopt(self, content: bytes) -> None:
        inspect = [find_arrowfit(self.getOrDefault(self.binDir)), "inspect", "model.afm", "--json"]
        with Child(inspect, {"model.afm": content}) as child:
            summary = child.finish()
        if summary["task"] != self.task:
            raise ArrowfitError(f"the model was trained to {summary['task']}, so it is no {type(self).__name__}")
        self._content, self.summary = content, summary

    @abstractmethod
    def _scoring(self) -> Scoring: ...

    def _outputs(self, scores: Column) -> dict[str, Column]:
        return {self.getPredictionCol(): scores["prediction"]}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        temporary = f"arrowfit_{uuid.uuid4().hex}"
        outputs = {name: column for name, column in self._outputs(sf.col(temporary)).items() if name}
        if taken := [name for name in dataset.columns if name.lower() in map(str.lower, outputs)]:
            raise ValueError(f"the data already has a column {taken[0]!r}: drop it, or name the output differently")
        names: list[str] = self.summary["features"]
        sources = [self.getFeaturesCol()] if self.isSet(self.featuresCol) and len(names) == 1 else names
        features = sf.struct(*plain_columns(dataset, sources, names))
        shipped = self._programs().ship(dataset.sparkSession.sparkContext, self.getOrDefault(self.plugins))
        scores = self._scoring().column(features, self._content, shipped)
        return dataset.withColumn(temporary, scores).withColumns(outputs).drop(temporary)


class ModelWriter(DefaultParamsWriter):
    """Saves the Params, and the model file as the one cell of a Parquet table."""

    instance: ArrowfitModel

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        table = self.sparkSession.createDataFrame([(self.instance._content,)], "model binary")
        table.coalesce(1).write.parquet(os.path.join(path, "data"))


class ModelReader(DefaultParamsReader[ArrowfitModel]):
    """Loads what ModelWriter saved."""

    def load(self, path: str) -> ArrowfitModel:
        model = super().load(path)
        [row] = self.sparkSession.read.parquet(os.path.join(path, "data")).collect()
        model._adopt(bytes(row.model))
        return model


class ArrowfitClassificationModel(ArrowfitModel, ClassifierParams):
    """Adds the predicted label, and vectors of probabilities and of centred log-probabilities."""

    task = "classify"

    @property
    def classes(self) -> list[str]:
        """The labels as text, in the order of the vectors; but a whole number below 10,000 is its own index."""
        return list(self.summary["classes"])

    def _scoring(self) -> Scoring:
        kind = LABEL_TYPES.get(self.summary["recipe"]["target"]["type"], DoubleType())
        if not self.getProbabilityCol() and not self.getRawPredictionCol():
            return Scoring(kind)
        if kind == DoubleType() and all(label.isdigit() and int(label) < INDEX_LABELS for label in self.classes):
            return Scoring(kind, [int(label) for label in self.classes])
        return Scoring(kind, list(range(len(self.classes))))

    def _outputs(self, scores: Column) -> dict[str, Column]:
        return {
            self.getRawPredictionCol(): array_to_vector(scores["raw"]),
            self.getProbabilityCol(): array_to_vector(scores["probability"]),
            **super()._outputs(scores),
        }


class ArrowfitRegressionModel(ArrowfitModel):
    """Adds the predicted amount, as a double."""

    task = "regress"

    def _scoring(self) -> Scoring:
        return Scoring(DoubleType())
