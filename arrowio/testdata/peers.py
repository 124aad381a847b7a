"""Has pyarrow, polars and DuckDB write and read files for the tests of arrowio.

write FOLDER               writes one table of every type in many layouts
compare SOURCE COPY ...    checks that pyarrow reads the same values from each pair
read FILE ...              checks that all three read the same rows from each file
refuse FILE                checks that pyarrow and polars refuse an unfinished stream
"""

import base64
import random
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq


def read_parquet(path: str) -> pa.Table:
    """Reads a file, and restores the time zones that pyarrow drops from INT96 columns."""
    file = pq.ParquetFile(path)
    table = file.read()
    encoded_schema = (file.metadata.metadata or {}).get(b"ARROW:schema")
    if not encoded_schema or not any(column.physical_type == "INT96" for column in file.schema):
        return table
    for index, field in enumerate(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded_schema)))):
        if pa.types.is_timestamp(field.type):
            table = table.set_column(index, field.name, table[index].cast(pa.timestamp("ns", field.type.tz)))
    return table


def load(path):
    if path.endswith(".parquet"):
        return read_parquet(path)
    if path.endswith(".arrows"):
        return pa.ipc.open_stream(path).read_all()
    if path.endswith(".arrow"):
        return pa.ipc.open_file(path).read_all()
    options = pa.csv.ParseOptions(delimiter="\t" if path.endswith(".tsv") else ",")
    return pa.csv.read_csv(path, parse_options=options)


def values(column):
    """Gives a column in a form that is equal for equal values, NaN included."""
    if pa.types.is_timestamp(column.type) and column.type.unit != "s":
        scale = {"ms": 10**6, "us": 10**3, "ns": 1}[column.type.unit]
        return [v and v * scale for v in column.cast(pa.int64()).to_pylist()], column.type.tz
    if pa.types.is_timestamp(column.type):
        return values(column.cast(pa.timestamp("ms", column.type.tz)))
    try:
        return repr(column.to_pylist())
    except OverflowError:  # a date that Python cannot hold
        return column.to_string(window=len(column))


def compare(*paths):
    for source, copy in zip(paths[::2], paths[1::2]):
        want, got = load(source), load(copy)
        got.validate(full=True)
        assert got.column_names == want.column_names, copy
        for name in want.column_names:
            assert values(got[name]) == values(want[name]), (
                copy,
                name,
                got[name],
                want[name],
            )
            before, after = want[name].type, got[name].type
            if (
                before in (pa.string(), pa.large_string())
                or pa.types.is_integer(before)
                or pa.types.is_floating(before)
            ):
                assert after == before, (copy, name, after)
            if pa.types.is_dictionary(before) and before.value_type == pa.string():
                assert pa.types.is_dictionary(after), (copy, name, after)


def read(*paths):
    for path in paths:
        want = load(path)
        if path.endswith(".parquet"):
            polars, duck = pl.read_parquet(path), duckdb.read_parquet(path)
        elif ".arrow" in path:
            polars = pl.read_ipc_stream(path) if path.endswith("s") else pl.read_ipc(path)
            duck = duckdb.from_arrow(want)
        else:
            polars = pl.read_csv(path, separator="\t" if path.endswith(".tsv") else ",")
            duck = duckdb.read_csv(path, header=True)
        rows = [tuple(row.values()) for row in want.to_pylist()]
        assert polars.rows() == rows, (path, polars.rows()[:3], rows[:3])
        assert duck.fetchall() == rows, (path, duck.fetchall()[:3], rows[:3])


def refuse(path):
    for reader in (load, pl.read_ipc_stream):
        try:
            reader(path)
        except (OSError, pa.ArrowException, pl.exceptions.PolarsError):
            continue
        raise AssertionError(f"{reader} took an unfinished stream for a whole one")


def every_type(rows):
    r = random.Random(1)

    def maybe(make, nulls=0.2):
        return lambda: None if r.random() < nulls else make()

    def several(make):
        return maybe(lambda: [make() for _ in range(r.randrange(4))])

    def whole(low, high):
        return maybe(lambda: r.randint(low, high))

    word = maybe(lambda: r.choice(["", "a", "é", "a value that is too long to be inline"]))
    unique = maybe(lambda: "text number " + str(r.randrange(10**6)))
    small = whole(-100, 100)
    makers = {
        f"int{n}": (
            pa.type_for_alias(f"int{n}"),
            whole(-(2 ** (n - 1)), 2 ** (n - 1) - 1),
        )
        for n in (8, 16, 32, 64)
    }
    makers |= {f"uint{n}": (pa.type_for_alias(f"uint{n}"), whole(0, 2**n - 1)) for n in (8, 16, 32, 64)}
    makers |= {
        "full": (pa.float32(), r.random),
        "sparse": (pa.float64(), maybe(r.random, 0.97)),
        "half": (pa.float16(), maybe(lambda: np.float16(r.random()))),
        "flag": (pa.bool_(), maybe(lambda: r.random() < 0.5)),
        "nothing": (pa.null(), lambda: None),
        "no_text": (pa.string(), lambda: None),
        "word": (pa.string(), word),
        "unique": (pa.large_string(), unique),
        "category": (pa.dictionary(pa.int8(), pa.string()), word),
        "bytes": (pa.binary(), maybe(lambda: r.randbytes(r.randrange(5)))),
        "fixed": (pa.binary(3), maybe(lambda: r.randbytes(3))),
        "money": (
            pa.decimal128(9, 2),
            maybe(lambda: Decimal(r.randint(-(10**8), 10**8)) / 100),
        ),
        "vast": (
            pa.decimal256(50, 0),
            maybe(lambda: Decimal(r.randint(-(10**49), 10**49))),
        ),
        "day": (pa.date32(), small),
        "clock": (pa.time32("s"), whole(0, 86399)),
        "fine_clock": (pa.time64("us"), whole(0, 10**10)),
        "zoned": (pa.timestamp("us", "Asia/Tokyo"), whole(0, 10**15)),
        "naive": (pa.timestamp("s"), whole(0, 10**9)),
        "span": (pa.duration("ms"), small),
        "list": (pa.list_(pa.int16()), several(small)),
        "lists": (pa.large_list(pa.list_(pa.string())), several(several(word))),
        "vector": (pa.list_(pa.float32(), 2), lambda: [r.random(), maybe(r.random)()]),
        "map": (
            pa.map_(pa.string(), pa.bool_()),
            several(lambda: (str(r.random()), maybe(lambda: r.random() < 0.5)())),
        ),
        "struct": (
            pa.struct({"a": pa.int8(), "b": pa.list_(pa.struct({"c": pa.string()}))}),
            maybe(lambda: {"a": small(), "b": several(maybe(lambda: {"c": unique()}))()}),
        ),
    }
    return pa.table({name: pa.array([make() for _ in range(rows)], kind) for name, (kind, make) in makers.items()})


def write(folder, rows="3000"):
    table, folder = every_type(int(rows)), Path(folder)
    small = {"data_page_size": 300, "write_batch_size": 50}
    integers = [name for name in table.column_names if "int" in name]
    delta = dict.fromkeys(integers, "DELTA_BINARY_PACKED") | {
        "flag": "RLE",
        "unique": "DELTA_BYTE_ARRAY",
    }
    delta |= {"fixed": "DELTA_BYTE_ARRAY", "word": "DELTA_LENGTH_BYTE_ARRAY"}
    delta |= dict.fromkeys(["full", "sparse", "half"], "BYTE_STREAM_SPLIT")
    layouts = {
        "snappy": {
            "dictionary_pagesize_limit": 400,
            "write_page_checksum": True,
            **small,
        },
        "none": {
            "compression": "none",
            "row_group_size": table.num_rows // 3 + 1,
            "store_schema": False,
        },
        "delta": {
            "compression": "zstd",
            "use_dictionary": False,
            "column_encoding": delta,
            "data_page_version": "2.0",
            **small,
        },
        "gzip": {
            "compression": "gzip",
            "use_dictionary": False,
            "store_decimal_as_integer": True,
        },
        "lz4": {
            "compression": "lz4",
            "use_deprecated_int96_timestamps": True,
            "use_compliant_nested_type": False,
        },
        "brotli": {"compression": "brotli", "compression_level": 1},
    }
    for name, options in layouts.items():
        pq.write_table(table, folder / f"{name}.parquet", **options)
    for name, kind in {"view": pa.string_view(), "numbers": None}.items():
        extra = table["unique"].cast(kind) if kind else table["int8"].dictionary_encode()
        table = table.append_column(name, extra)
    for name, open_writer, codec in [
        ("none.arrow", pa.ipc.new_file, None),
        ("zstd.arrow", pa.ipc.new_file, "zstd"),
        ("lz4.arrows", pa.ipc.new_stream, "lz4"),
    ]:
        with open_writer(
            folder / name,
            table.schema,
            options=pa.ipc.IpcWriteOptions(compression=codec),
        ) as writer:
            writer.write_table(table, max_chunksize=table.num_rows // 2 + 1)
    # LZ4 blocks that refer to the one before, and blocks that are stored as they are.
    noise = np.random.default_rng(1).integers(0, 2**64, 20000, dtype=np.uint64)
    pa.feather.write_feather(
        pa.table({"cycle": np.resize(noise[:999], 20000), "noise": noise}),
        folder / "blocks.arrow",
    )


if __name__ == "__main__":
    {"write": write, "compare": compare, "read": read, "refuse": refuse}[sys.argv[1]](*sys.argv[2:])
