"""Chooses a data frame's columns, in types that arrowfit reads."""

from collections.abc import Sequence

from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf


def vector_columns(frame: DataFrame) -> set[str]:
    """Returns the names of the columns that hold ML vectors."""
    return {field.name for field in frame.schema if isinstance(field.dataType, VectorUDT)}


def plain_columns(frame: DataFrame, names: Sequence[str], aliases: Sequence[str]) -> list[Column]:
    """Returns the columns of exactly those names under their aliases, with ML vectors as arrays."""
    if absent := set(names) - set(frame.columns):
        raise ValueError(f"the data has no column {min(absent)!r}; its columns are {frame.columns}")
    vectors, columns = vector_columns(frame), []
    for name, alias in zip(names, aliases, strict=True):
        column = sf.col("`" + name.replace("`", "``") + "`")
        if name in vectors:
            column = sf.when(column.isNotNull(), vector_to_array(column))
        columns.append(column.alias(alias))
    return columns
