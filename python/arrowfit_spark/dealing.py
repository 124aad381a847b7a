"""Deals rows at random to rounds and workers.

Rows are turned into Arrow once, and then travel as parcels: whole Arrow streams
in one binary cell, which Spark shuffles and caches far faster than single rows.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from arrowfit._child import Child
from arrowfit_spark.columns import plain_columns
from arrowfit_spark.programs import Programs

# Round 0 is the first share, on one worker. The parcels of round SURVEYS hold JSON, not rows.
FIRST, SURVEYS = 0, -1
PARCELS = "round long, worker long, source long, sequence long, content binary"
# A task deals about this much at a time.
HAND_BYTES = 16 << 20


@dataclass(frozen=True)
class Layout:
    """How a run is divided. With no rounds, all rows go to the first share, in order."""

    workers: int
    rounds: int
    seed: int
    # is_automatic is set if the number of workers is a default, which may be lowered.
    is_automatic: bool = False

    @property
    def first_share(self) -> float:
        """A tenth, or less where that would be over half of one worker's due."""
        return 1 / max(10, 2 * self.workers) if self.rounds else 1.0

    def place(self, lot: int) -> tuple[int, int]:
        """Returns the round and worker of a lot. Lot 0 is the first share."""
        return (1 + (lot - 1) // self.workers, 1 + (lot - 1) % self.workers) if lot else (FIRST, 1)

    def draw(self, random: np.random.Generator, rows: int) -> "np.typing.NDArray[np.int64]":
        """Returns a lot for each of that many rows."""
        lots = random.integers(1, max(self.workers * self.rounds, 1), rows, endpoint=True)
        lots[random.random(rows) < self.first_share] = 0
        return lots


@dataclass(frozen=True)
class Source:
    """The rows to train on. labels names the label column, and the weight column if there is one."""

    frame: DataFrame
    features: list[str]
    labels: list[str]


def deal(data: Source, layout: Layout, programs: Programs, survey: Sequence[str]) -> DataFrame:
    """Returns the rows as parcels, in one partition for each worker and in a fixed order.

    Each partition of the frame also gives one SURVEYS parcel: what the survey
    command made of its rows, and the number of rows in each lot.
    """
    names = data.features + data.labels

    def divide(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        hands = (hand.rename_columns(names) for hand in _hands(batches))
        if (first := next(hands, None)) is None:
            return
        context = TaskContext.get()
        assert context
        source = context.partitionId()
        random = np.random.default_rng([layout.seed, source])
        counts: Counter[int] = Counter()
        with Child(programs.command(*survey, with_learner=False)) as child:
            for sequence, hand in enumerate(chain([first], hands)):
                if not all(child.send(batch) for batch in hand.to_batches()):
                    break
                lots = _divide(hand, layout.draw(random, hand.num_rows))
                counts.update({lot: rows.num_rows for lot, rows in lots.items()})
                yield _parcels([(*layout.place(lot), source, sequence, _pack(rows)) for lot, rows in lots.items()])
            record = {"survey": child.finish(), "lots": list(counts.items())}
        yield _parcels([(SURVEYS, 1, source, 0, json.dumps(record).encode())])

    # mapInArrow cannot take a name with a dot in it, so the columns travel by number.
    frame = data.frame.select(*plain_columns(data.frame, names, [f"c{i}" for i in range(len(names))]))
    parcels = frame.mapInArrow(lambda batches: _held_back(divide(batches)), PARCELS).repartitionById(
        layout.workers, (sf.col("worker") - 1).cast("int")
    )
    return parcels.sortWithinPartitions("round", "source", "sequence")


def unpack(parcels: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yields the rows in some parcels."""
    for batch in parcels:
        for content in batch.column("content"):
            yield from pa.ipc.open_stream(content.as_buffer())


def _held_back(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yields the batches only once all are made, keeping them in a temporary file.

    A worker that writes many megabytes while its input is backed up can stall Spark's TCP connection for good.
    """
    if (first := next(batches, None)) is None:
        return
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, first.schema) as stream:
            for batch in chain([first], batches):
                stream.write_batch(batch)
        file.seek(0)
        yield from pa.ipc.open_stream(file)


def _hands(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
            size += batch.get_total_buffer_size()
        if size >= HAND_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _divide(hand: pa.Table, lots: "np.typing.NDArray[np.int64]") -> dict[int, pa.Table]:
    ordered, sizes = hand.take(np.argsort(lots, kind="stable")), np.bincount(lots)
    starts = np.cumsum(sizes) - sizes
    return {int(lot): ordered.slice(starts[lot], sizes[lot]) for lot in np.flatnonzero(sizes)}


def _pack(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows)
    return bytes(sink.getvalue())


def _parcels(rows: Sequence[tuple[int, int, int, int, bytes]]) -> pa.RecordBatch:
    names = [column.split()[0] for column in PARCELS.split(",")]
    return pa.record_batch([list(column) for column in zip(*rows, strict=True)], names=names)
