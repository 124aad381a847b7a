"""The Params that estimators and their models share."""

from collections.abc import Mapping
from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import (
    HasFeaturesCol,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasSeed,
    HasWeightCol,
)

from arrowfit_spark.programs import Programs, find_arrowfit, find_learner


def _param(name: str, doc: str, convert: Any) -> Param[Any]:
    return Param(Params._dummy(), name, doc, typeConverter=convert)


def _count(name: str, doc: str, least: int, most: int) -> Param[int]:
    def convert(value: Any) -> int:
        if not least <= (number := TypeConverters.toInt(value)) <= most:
            raise TypeError(f"it must be from {least} to {most}")
        return number

    return _param(name, doc, convert)


def _options(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise TypeError("it must be a dict, such as {'units': 64}")
    return {str(key): str(item).lower() if isinstance(item, bool) else str(item) for key, item in value.items()}


def _convert_preset(value: Any) -> str:
    if value not in ("fast", "default", "best"):
        raise TypeError("it must be fast, default or best")
    return str(value)


class ArrowfitParams(HasLabelCol, HasFeaturesCol, HasWeightCol, HasPredictionCol, HasSeed):
    """Every Param can be given by keyword, to the constructor or to setParams."""

    featureCols = _param("featureCols", "the columns to learn from", TypeConverters.toListString)
    learner = _param("learner", "a learner's name, or its path on the driver", TypeConverters.toString)
    options = _param("options", "the learner's own options, as a dict", _options)
    epochs = _count("epochs", "passes over the data; 0 leaves it to the learner", 0, 1_000_000)
    preset = _param("preset", "how much time to spend on accuracy: fast, default or best", _convert_preset)
    partitions = _count("partitions", "workers that train side by side; 0 is Spark's default parallelism", 0, 2000)
    rounds = _count("rounds", "how many times the workers' weights are averaged in each pass", 1, 200)
    plugins = _param("plugins", "files or folders of more learners, on the driver", TypeConverters.toListString)
    binDir = _param("binDir", "the folder that holds the arrowfit programs, on the driver", TypeConverters.toString)
    memory = _param("memory", "memory for data in each task; the rest goes to disk", TypeConverters.toString)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(featureCols=[], learner="snp", options={}, seed=0, epochs=0, partitions=0, rounds=4)
        self._setDefault(plugins=[], preset="default", binDir="", memory="512MiB")
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        """Sets Params by name."""
        if unknown := [name for name in params if not self.hasParam(name)]:
            raise TypeError(f"there is no Param {unknown[0]!r}; there are {[param.name for param in self.params]}")
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def _programs(self) -> Programs:
        bin_dir = self.getOrDefault(self.binDir)
        learner = find_learner(self.getOrDefault(self.learner), bin_dir, self.getOrDefault(self.plugins))
        return Programs(find_arrowfit(bin_dir), learner, self.getOrDefault(self.memory))


class ClassifierParams(ArrowfitParams, HasProbabilityCol, HasRawPredictionCol):
    """An output column whose name is empty is left out."""
