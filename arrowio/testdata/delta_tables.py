"""Writes Delta tables with deltalake into a directory, each beside a Parquet file of its expected rows.

testdata/delta is the output of: python delta_tables.py delta history
"""

import datetime
import decimal
import sys
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake


def generate_rows(start: int, stop: int) -> pa.Table:
    identifiers = range(start, stop)
    return pa.table({"id": list(identifiers), "region": [["a/b c%2F=é", "01", None][i % 3] for i in identifiers]})


def write_history(path: Path) -> pa.Table:
    """Overwrites, checkpoints, adds a column and deletes rows. The commits before the checkpoint expire."""
    write_deltalake(path, generate_rows(100, 101), partition_by=["region"])
    write_deltalake(path, generate_rows(0, 6), mode="overwrite")
    DeltaTable(path).create_checkpoint()
    write_deltalake(path, generate_rows(6, 8).append_column("score", [[0.5, 1.5]]), mode="append", schema_mode="merge")
    DeltaTable(path).delete("id = 1")
    (path / "_delta_log" / f"{0:020}.json").unlink()
    return DeltaTable(path).to_pyarrow_table()


def write_typed_partitions(path: Path) -> pa.Table:
    moment = datetime.datetime(2024, 1, 31, 12, 30, 15, 123456, tzinfo=datetime.UTC)
    partitions = {
        "byte": pa.array([-1, None], pa.int8()),
        "short": pa.array([300, None], pa.int16()),
        "integer": pa.array([None, 70_000], pa.int32()),
        "long": pa.array([2**53 + 1, None], pa.int64()),
        "float": pa.array([0.1, None], pa.float32()),
        "double": pa.array([1e-7, None], pa.float64()),
        "decimal": pa.array([decimal.Decimal("12345678901234567890.05"), None], pa.decimal128(25, 2)),
        "boolean": pa.array([True, None]),
        "_day": pa.array([moment.date(), None]),
        "instant": pa.array([moment, None], pa.timestamp("us", "UTC")),
        "local": pa.array([moment, None], pa.timestamp("us")),
        "digits": pa.array(["1", "2"]),
    }
    table = pa.table({"id": [0, 1], **partitions})
    write_deltalake(path, table, partition_by=list(partitions))
    DeltaTable(path).create_checkpoint()
    return table


def write_compacted(path: Path) -> pa.Table:
    """Enables deletion vectors and the change feed, then updates, compacts and restores."""
    features = {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"}
    write_deltalake(path, generate_rows(0, 3), configuration=features)
    write_deltalake(path, generate_rows(3, 6), mode="append")
    DeltaTable(path).update({"region": "'updated'"}, predicate="id = 4")
    DeltaTable(path).optimize.compact()
    DeltaTable(path).create_checkpoint()
    DeltaTable(path).restore(1)
    return generate_rows(0, 6)


def write_replaced_schema(path: Path) -> pa.Table:
    write_deltalake(path, generate_rows(0, 3))
    table = pa.table({"id": [7, 8], "vector": [[1.0, 2.0], [3.0, 4.0]]})
    write_deltalake(path, table, mode="overwrite", schema_mode="overwrite")
    return table


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    writers: dict[str, Callable[[Path], pa.Table]] = {
        "history": write_history,
        "typed": write_typed_partitions,
        "compacted": write_compacted,
        "replaced": write_replaced_schema,
    }
    for name in sys.argv[2:] or writers:
        pq.write_table(writers[name](directory / name), directory / f"{name}.parquet")
