"""Converts the accepted types of X to Arrow. pandas and polars are never imported here."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils import check_array

BATCH_ROW_COUNT = 65_536
# Up to this many rows, converting a pandas frame row by row is cheaper than creating a Series for each column.
MAX_ROW_WISE_COUNT = 8
COMPLEX_COLUMN = "samples"


def generate_names(column_count: int) -> list[str]:
    """Returns the names of columns that have none."""
    return [f"x{index}" for index in range(column_count)]


@dataclass
class FileInput:
    """Paths, directories, globs or URLs that arrowfit reads itself."""

    paths: list[str]


@dataclass
class MemoryInput:
    """A table or a stream whose conversion is deferred, so that a child process can start meanwhile."""

    source: Any
    names: list[str]
    has_names: bool
    # row_count is None for a stream, which can be read only once.
    row_count: int | None
    is_complex_sequence: bool = False
    extra_columns: dict[str, pa.Array] = field(default_factory=dict)

    @cached_property
    def table(self) -> pa.Table:
        """All rows of an input that is not a stream, followed by extra_columns."""
        if is_instance(self.source, "pandas", "DataFrame") and not self.extra_columns:
            batch = _convert_pandas_rows(self.source, self.names)
            if batch is not None:
                return pa.Table.from_batches([batch])
        columns = [*self._convert_columns(), *self.extra_columns.values()]
        return pa.table(columns, names=[*self.names, *self.extra_columns])

    def add_column(self, name: str, values: pa.Array, parameter: str) -> str:
        """Appends the values of a parameter under name, with a suffix if that is taken, and returns the name."""
        if self.row_count is not None:
            _check_length(parameter, len(values), self.row_count)
        taken = {existing.casefold() for existing in (*self.names, *self.extra_columns)}
        while name.casefold() in taken:
            name += "_1"
        self.extra_columns[name] = values
        return name

    def supports_sampling(self) -> bool:
        """Reports whether table.take can be called, which has no kernel for view types."""
        if isinstance(self.source, pa.Table):
            return not any("_view" in str(column_type) for column_type in self.source.schema.types)
        return self.row_count is not None

    def list_numeric_categories(self) -> list[str]:
        """Returns the pandas columns of dtype category whose values would otherwise be read as amounts."""
        if not is_instance(self.source, "pandas", "DataFrame"):
            return []
        dtypes = zip(self.names, self.source.dtypes, strict=True)
        return [name for name, dtype in dtypes if dtype.name == "category" and dtype.categories.dtype.kind in "iuf"]

    def iterate_batches(self) -> Iterator[pa.RecordBatch]:
        if self.row_count is not None:
            yield from self.table.to_batches(BATCH_ROW_COUNT)
            return
        offset = 0
        for batch in self.source:
            extra = [values.slice(offset, len(batch)) for values in self.extra_columns.values()]
            offset += len(batch)
            if all(len(values) == len(batch) for values in extra):
                yield pa.record_batch([*batch.columns, *extra], names=[*self.names, *self.extra_columns])
        if offset == 0:
            raise ValueError("X has no rows; a stream can be read only once")
        for name, values in self.extra_columns.items():
            _check_length(name, len(values), offset)

    def _convert_columns(self) -> list[pa.Array | pa.ChunkedArray]:
        if self.is_complex_sequence:
            return [pa.FixedSizeListArray.from_arrays(_convert_complex(self.source.ravel()), self.source.shape[1])]
        if isinstance(self.source, pa.Table):
            return list(self.source.columns)
        if isinstance(self.source, np.ndarray):
            columns = list(np.asfortranarray(self.source).T)
        else:
            columns = [series for _, series in self.source.items()]
        return [convert_column(values, name) for values, name in zip(columns, self.names, strict=True)]


def is_instance(value: object, module_name: str, class_name: str) -> bool:
    """Is isinstance for a class of an optional library."""
    module = sys.modules.get(module_name)
    return module is not None and isinstance(value, getattr(module, class_name, ()))


def open_input(X: Any) -> FileInput | MemoryInput:
    """Identifies the type of X, and validates its shape."""
    paths = X if isinstance(X, list | tuple) else [X]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return FileInput([os.fspath(path) for path in paths])
    if is_instance(X, "pandas", "DataFrame"):
        names = X.columns.tolist()
        has_names = any(isinstance(name, str) for name in names)
        return _open_table(X, list(map(str, names)) if has_names else generate_names(len(names)), has_names)
    if is_instance(X, "polars", "DataFrame"):
        X = X.to_arrow()
    if isinstance(X, pa.RecordBatch):
        X = pa.Table.from_batches([X])
    if isinstance(X, pa.Table):
        return _open_table(X, X.column_names, has_names=True)
    if hasattr(X, "__arrow_c_stream__") and getattr(X, "ndim", 2) == 2:
        reader = pa.RecordBatchReader.from_stream(X)
        return MemoryInput(reader, reader.schema.names, has_names=True, row_count=None)
    return _open_array(X)


def convert_column(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    """Converts a 1-D array or a Series. NaN becomes null."""
    if values.dtype.kind == "c":
        return _convert_complex(np.asarray(values))
    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    try:
        column = pa.array(values, from_pandas=True)
    except pa.ArrowException as error:
        message = f"column {name!r}: each argument must be a string or a number, of one type in a column: {error}"
        raise TypeError(message) from None
    # pandas gives a column of only missing values the dtype float64, whatever its type was in training.
    return pa.nulls(len(column)) if values.dtype.kind == "f" and column.null_count == len(column) else column


def _check_length(parameter: str, length: int, row_count: int) -> None:
    if length != row_count:
        raise ValueError(f"inconsistent numbers of samples: {parameter} has {length} values, X has {row_count} rows")


def _open_table(table: Any, names: list[str], has_names: bool) -> MemoryInput:
    if 0 in table.shape:
        raise ValueError(f"X has the shape {table.shape}, but at least 1 row and 1 column are required")
    return MemoryInput(table, names, has_names, row_count=table.shape[0])


def _open_array(X: Any) -> MemoryInput:
    if isinstance(X, list | tuple):
        inferred = np.asarray(X)
        # NumPy would convert the numbers of mixed rows to strings.
        X = np.asarray(X, dtype=object) if inferred.dtype.kind == "U" else inferred
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "iufc" else None, X.data)  # type: ignore[arg-type]
    if isinstance(X, np.ndarray) and X.dtype.kind == "c":
        if X.ndim != 2 or X.size == 0:
            raise ValueError(f"a complex X must have the shape (rows, samples), but its shape is {X.shape}")
        return MemoryInput(X, [COMPLEX_COLUMN], has_names=False, row_count=len(X), is_complex_sequence=True)
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    return _open_table(array, generate_names(array.shape[1]), has_names=False)


def _convert_complex(values: NDArray[Any]) -> pa.StructArray:
    return pa.StructArray.from_arrays([pa.array(values.real), pa.array(values.imag)], names=["re", "im"])


def _convert_pandas_rows(frame: Any, names: Sequence[str]) -> pa.RecordBatch | None:
    """Converts a few rows of numbers, booleans and strings in one call. It returns None for any other frame."""
    # Every public accessor of pandas creates a Series for each column, or converts all of a column's categories.
    if len(frame) > MAX_ROW_WISE_COUNT or not hasattr(type(frame), "_iter_column_arrays"):
        return None
    arrays = list(frame._iter_column_arrays())
    types = [pa.null() if _is_all_nan(array) else _get_scalar_type(array.dtype) for array in arrays]
    if any(scalar_type is None for scalar_type in types):
        return None
    rows = [tuple(array[index] for array in arrays) for index in range(len(frame))]
    try:
        structs = pa.array(rows, pa.struct(zip(names, types, strict=True)), from_pandas=True)
    except pa.ArrowException:
        return None  # A column of dtype object holds something other than strings.
    return pa.RecordBatch.from_struct_array(structs)


def _is_all_nan(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind == "f" and all(map(math.isnan, array))


def _get_scalar_type(dtype: Any) -> pa.DataType | None:
    if isinstance(dtype, np.dtype):
        return _SCALAR_TYPES.get(dtype)
    if dtype.name == "category":
        return _get_scalar_type(dtype.categories.dtype)
    return pa.string() if dtype.type is str else None


_SCALAR_TYPES: dict[np.dtype[Any], pa.DataType] = {
    np.dtype(object): pa.string(),
    **{np.dtype(code): pa.from_numpy_dtype(np.dtype(code)) for code in "?bBhHiIqQfd"},
}
