"""The benchmarks' tables in other layouts, types and formats."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq

import tables
from tables import Task, Teacher, once, parquet


def changed(name: str, change: Callable[[pa.Array, int], pa.Array]) -> Task:
    """Returns multi with each feature column changed."""

    def convert(path: Path) -> list[pa.Table]:
        table = pq.read_table(path)
        columns = [change(column.combine_chunks(), j) for j, column in enumerate(table.columns[:-1])]
        return [pa.table([*columns, table["label"]], table.column_names)]

    multi = tables.multi()
    return Task(
        name,
        parquet(f"{name}-train", lambda: convert(multi.train)),
        parquet(f"{name}-test", lambda: convert(multi.test)),
    )


def doubles() -> Task:
    return changed("doubles", lambda column, _: pc.multiply(column.cast(pa.float64()), np.pi))


def nulls() -> Task:
    def blank(column: pa.Array, j: int) -> pa.Array:
        return pa.array(column.to_numpy(), mask=np.random.default_rng(j).random(len(column)) < 0.5)

    return changed("nulls", blank)


def categories() -> Task:
    teacher, words = Teacher(64, 10), pa.array([f"level {k}" for k in range(8)])

    def cut(column: pa.Array, j: int) -> pa.Array:
        plain = (column.to_numpy() - teacher.origins[j]) / teacher.units[j]
        return words.take(np.clip(2 * plain + 4, 0, 7).astype(np.int32))

    return changed("categories", cut)


def tall_as(suffix: str) -> Path:
    writers = {"csv": pyarrow.csv.write_csv, "arrow": lambda t, p: pyarrow.feather.write_feather(t, p, "uncompressed")}
    return once(f"tall.{suffix}", lambda path: writers[suffix](pq.read_table(tables.tall().train), str(path)))


def one_row_group() -> Path:
    def write(path: Path) -> None:
        table = pa.concat_tables(Teacher(32, 2).groups(8_000_000, seed=1))
        pq.write_table(table, path, row_group_size=len(table))

    return once("one-group.parquet", write)


def many_files() -> Path:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        table = pq.read_table(tables.tall().train)
        for part in range(5000):
            pq.write_table(table.slice(400 * part, 400), folder / f"part-{part:04}.parquet")

    return once("many-files", write)


def sorted_by_label(rows: int) -> Path:
    def groups() -> Iterator[pa.Table]:
        teacher = Teacher(32, 2)
        for label in teacher.labels:
            for group in teacher.groups(rows, seed=1):
                yield group.filter(pc.equal(group["label"], label))

    return parquet(f"sorted-{rows}", groups)
