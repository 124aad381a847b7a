"""Scores a data frame's rows with `arrowfit predict`, inside Spark's tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, DataType, DoubleType, StructField, StructType

from arrowfit._child import Child
from arrowfit_spark.programs import Programs

# A probability of 0 counts as this in a logarithm: the least that a float32 holds.
LEAST_PROBABILITY = 1e-45
# Batches are sliced so that their vectors hold at most this many values.
MAX_VECTOR_VALUES = 1 << 21


@dataclass(frozen=True)
class Scoring:
    """What to make of arrowfit's predictions."""

    prediction: DataType
    # places gives each class its index in the vectors. If it is empty, there are none.
    places: Sequence[int] = ()

    def column(self, features: Column, model: bytes, shipped: Programs) -> Column:
        """Returns a struct of scores for a struct of features.

        Only the features leave the JVM, so no other column can change on the way.
        """
        fields = [StructField("prediction", self.prediction)]
        if self.places:
            fields += [StructField(name, ArrayType(DoubleType())) for name in ("probability", "raw")]
        predict = ["predict", "model", "-", "--output=-", *(["--probabilities"] if self.places else [])]
        slice_row_count = MAX_VECTOR_VALUES // (max(self.places, default=0) + 1)

        def score(structs: Iterator[pa.Array]) -> Iterator[pa.Array]:
            batches = (pa.RecordBatch.from_struct_array(rows) for rows in structs if len(rows))
            if (first := next(batches, None)) is None:
                return
            with Child(shipped.command(*predict), {"model": model}) as child:
                for batch in child.exchange(chain([first], batches)):
                    for start in range(0, batch.num_rows, slice_row_count):
                        arrays = self._arrays(batch.slice(start, slice_row_count))
                        yield pa.StructArray.from_arrays(arrays, [field.name for field in fields])

        scores: Column = arrow_udf(score, StructType(fields))(features)  # type: ignore[call-overload]
        return scores

    def _arrays(self, batch: pa.RecordBatch) -> list[pa.Array]:
        arrays = [batch.column(0).cast(to_arrow_type(self.prediction))]
        if self.places:
            probability = np.zeros((batch.num_rows, max(self.places) + 1))
            for place, column in zip(self.places, batch.columns[1:], strict=True):
                probability[:, place] = column.to_numpy()
            raw = np.log(np.maximum(probability, LEAST_PROBABILITY))
            raw -= raw[:, self.places].mean(axis=1, keepdims=True)  # so that rows near certainty still rank
            offsets = np.arange(batch.num_rows + 1, dtype=np.int32) * probability.shape[1]
            arrays += [pa.ListArray.from_arrays(offsets, values.ravel()) for values in (probability, raw)]
        return arrays
