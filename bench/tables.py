"""The benchmarks' tables. Each is written once, under build/bench, and has its target in the column "label"."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "build" / "bench"
SAMPLES = ROOT / "examples" / "data"
# Where Debian's dataset-fashion-mnist puts Zalando Research's images.
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
GROUP_CELLS = 16_000_000
TEST_ROWS = 200_000


@dataclass(frozen=True)
class Task:
    name: str
    train: Path
    test: Path


class Teacher:
    """A random rule that labels rows: twelve folded projections, a linear term and noise."""

    def __init__(self, columns: int, classes: int) -> None:
        draw = np.random.default_rng(1000 * columns + classes)
        self.folds = draw.normal(size=(columns, 12)).astype(np.float32) / columns**0.5
        self.votes = draw.normal(size=(12, classes)).astype(np.float32)
        self.slopes = draw.normal(size=(columns, classes)).astype(np.float32) * 2 / columns**0.5
        self.units = (10 ** draw.uniform(-2, 3, columns)).astype(np.float32)
        self.origins = (draw.normal(size=columns) * 3).astype(np.float32) * self.units
        self.labels = pa.array([f"c{k}" for k in range(classes)])

    def groups(self, rows: int, seed: int) -> Iterator[pa.Table]:
        draw, columns = np.random.default_rng(seed), len(self.units)
        for start in range(0, rows, GROUP_CELLS // columns):
            plain = draw.standard_normal((min(GROUP_CELLS // columns, rows - start), columns), dtype=np.float32)
            scores = (np.abs(plain @ self.folds) - 0.8) @ self.votes + plain @ self.slopes
            scores += 0.3 * draw.standard_normal(scores.shape, dtype=np.float32)
            yield labelled(plain * self.units + self.origins, self.labels.take(scores.argmax(axis=1)))


def labelled(values: NDArray[np.generic], labels: pa.Array) -> pa.Table:
    columns = np.ascontiguousarray(values.T)
    return pa.Table.from_arrays([*columns, labels], [*(f"f{j}" for j in range(len(columns))), "label"])


def once(name: str, write: Callable[[Path], object]) -> Path:
    """Returns the path of a file or folder, which it writes if it is not there yet."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(draft := FOLDER / f"draft-{name}")
        draft.rename(path)
    return path


def parquet(name: str, groups: Callable[[], Iterable[pa.Table]]) -> Path:
    def write(path: Path) -> None:
        writer = None
        for group in groups():
            writer = writer or pq.ParquetWriter(path, group.schema)
            writer.write_table(group)
        if writer:
            writer.close()

    return once(f"{name}.parquet", write)


def synthetic(name: str, rows: int, columns: int, classes: int) -> Task:
    teacher = Teacher(columns, classes)
    return Task(
        name,
        parquet(f"{name}-train", lambda: teacher.groups(rows, seed=1)),
        parquet(f"{name}-test", lambda: teacher.groups(min(rows, TEST_ROWS), seed=2)),
    )


def tall() -> Task:
    return synthetic("tall", 2_000_000, 32, 2)


def multi() -> Task:
    return synthetic("multi", 500_000, 64, 10)


def fashion() -> Task:
    def pixels(part: str, kind: str, header: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()), np.uint8)[header:]

    def table(part: str) -> list[pa.Table]:
        images, labels = pixels(part, "images-idx3", 16), pixels(part, "labels-idx1", 8)
        return [labelled(images.reshape(len(labels), -1), pa.array(labels))]

    return Task(
        "fashion", parquet("fashion-train", lambda: table("train")), parquet("fashion-test", lambda: table("t10k"))
    )
