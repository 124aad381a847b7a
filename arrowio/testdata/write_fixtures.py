"""Writes the fixtures that the tests of arrowio read. Usage: python write_fixtures.py

writers/        One small table as pyarrow, polars and DuckDB write it by default.
table.csv.bz2   Text compressed with bzip2, which Go cannot write.
expected.json   The values that pyarrow reads from zstd.arrow, in the JSON form of Arrow Go.

zstd.arrow, lz4.arrows, snappy.parquet and delta.parquet come from "peers.py write DIRECTORY 40".
"""

import base64
import bz2
import datetime
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

TESTDATA_DIRECTORY = Path(__file__).resolve().parent


def write_small_table(output_directory: Path) -> None:
    table = pa.table(
        {
            "count": [1, None, -3],
            "ratio": [0.5, -1.25, None],
            "flag": [True, None, False],
            "city": ["Köln", None, "Köln"],
            "day": [datetime.date(2024, 2, 29), None, datetime.date(1969, 12, 31)],
            "vector": [[1.5, None], [], None],
        }
    )
    output_directory.mkdir(exist_ok=True)
    pq.write_table(table, output_directory / "pyarrow.parquet")
    pa.feather.write_feather(table, output_directory / "pyarrow.feather")
    frame = pl.DataFrame(table)
    frame.write_parquet(output_directory / "polars.parquet")
    frame.write_ipc(output_directory / "polars.arrow")
    frame.write_ipc_stream(output_directory / "polars.arrows")
    frame.drop("vector").write_csv(output_directory / "polars.csv")
    frame.write_ndjson(output_directory / "polars.jsonl")
    relation = duckdb.from_arrow(table)
    relation.write_parquet(str(output_directory / "duckdb.parquet"))
    relation.select("* EXCLUDE vector").write_csv(str(output_directory / "duckdb.csv"))
    relation.query("source", f"COPY source TO '{output_directory / 'duckdb.json'}'")


def convert_to_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, tuple):
        return {"key": value[0], "value": value[1]}
    if isinstance(value, list):
        return [convert_to_json(element) for element in value]
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(milliseconds=1)}ms"
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).replace(tzinfo=None).isoformat()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value


def write_expected_values(source: Path, output_path: Path) -> None:
    table = pa.ipc.open_file(source).read_all()
    lines = [
        f"{json.dumps(name)}: {json.dumps(convert_to_json(table[name].to_pylist()), default=float)}"
        for name in table.column_names
    ]
    output_path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_small_table(TESTDATA_DIRECTORY / "writers")
    (TESTDATA_DIRECTORY / "table.csv.bz2").write_bytes(bz2.compress(b"x,city\n1,Oslo\n"))
    write_expected_values(TESTDATA_DIRECTORY / "zstd.arrow", TESTDATA_DIRECTORY / "expected.json")
