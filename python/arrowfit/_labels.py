"""Converts class labels between Python values and a model's strings."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d

from arrowfit._inputs import convert_column, is_instance


def convert_labels(y: Any) -> pa.Array:
    """Returns y as an array of strings, booleans or whole numbers."""
    if is_instance(y, "polars", "Series"):
        y = y.to_arrow()
    if not isinstance(y, pa.Array | pa.ChunkedArray):
        y = convert_column(y if is_instance(y, "pandas", "Series") else column_or_1d(y, warn=True), "y")
    labels = y.combine_chunks() if isinstance(y, pa.ChunkedArray) else y
    if pa.types.is_dictionary(labels.type):
        labels = labels.dictionary_decode()
    if labels.null_count:
        raise ValueError(f"Input y contains NaN or None in {labels.null_count} rows: remove those rows")
    if pa.types.is_floating(labels.type):
        values = labels.to_numpy()
        assert_all_finite(values, input_name="y")
        if (values != np.floor(values)).any():
            raise ValueError("Unknown label type: continuous. Use ArrowfitRegressor, or convert y to strings")
    return labels


def parse_classes(classes: Sequence[str], type_name: str) -> NDArray[Any]:
    """Returns a model's classes as values of the Arrow type type_name."""
    if type_name.startswith("decimal"):
        return np.array([Decimal(label) for label in classes], dtype=object)
    value_type = pa.string() if type_name == "string_view" else pa.type_for_alias(type_name)
    return np.asarray(pa.array(classes).cast(value_type).to_numpy(zero_copy_only=False))


def match_classes(model_classes: NDArray[Any], classes: NDArray[Any]) -> list[int]:
    """Returns the index in classes of each of model_classes, which lack any class whose weights are all 0."""
    indices = {label: index for index, label in enumerate(classes.tolist())}
    for label in model_classes.tolist():
        if label not in indices:
            raise ValueError(f"the model's class {label!r} is not among the labels in y: encode y as integers")
    return [indices[label] for label in model_classes.tolist()]
