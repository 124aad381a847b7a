"""Schedules the `arrowfit shard` steps as Spark jobs."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from arrowfit import ArrowfitError
from arrowfit._child import Child, Report, check_rows
from arrowfit_spark.dealing import FIRST, SURVEYS, Layout, Source, deal, unpack
from arrowfit_spark.programs import Programs

# If the first share would have fewer rows than this, one worker trains on all of the data.
LEAST_FIRST_SHARE = 10_000
# Unless the user sets their number, there is at most one worker for this many rows. Averaging more costs accuracy.
MIN_ROWS_PER_WORKER = 60_000


@dataclass(frozen=True)
class Flags:
    """The user's choices, as flags of each `arrowfit shard` step."""

    check: Sequence[str]
    survey: Sequence[str]
    start: Sequence[str]
    train: Sequence[str]


@dataclass(frozen=True)
class Dealt:
    """The parcels of a run, and what was counted while they were dealt."""

    parcels: DataFrame
    surveys: bytes
    usable: int
    # rows maps a round and a worker to the number of rows dealt there.
    rows: Mapping[tuple[int, int], int]


def train(data: Source, layout: Layout, flags: Flags, local: Programs, plugins: Sequence[str]) -> bytes:
    """Returns the model file for the data."""
    with Child(local.command("shard", "check", *flags.check)) as child:
        child.finish()
    shipped = local.ship(data.frame.sparkSession.sparkContext, plugins)
    survey = ["shard", "survey", "-", *flags.survey]
    parcels = deal(data, layout, shipped, survey).persist()
    try:
        dealt = _count(parcels, layout)
        max_workers = max(2, dealt.usable // MIN_ROWS_PER_WORKER)
        if layout.is_automatic and layout.workers > max_workers:
            layout = replace(layout, workers=max_workers)
            if dealt.usable * layout.first_share >= LEAST_FIRST_SHARE:
                parcels.unpersist()
                parcels = deal(data, layout, shipped, survey).persist()
                dealt = _count(parcels, layout)
        if dealt.usable * layout.first_share < LEAST_FIRST_SHARE and layout.rounds:
            # Dealing again keeps the rows' order, and so gives the model of `arrowfit train`.
            layout = replace(layout, workers=1, rounds=0)
            whole = deal(data, layout, shipped, survey)
            dealt = replace(dealt, parcels=whole, rows={(FIRST, 1): sum(dealt.rows.values())})
        start = ["shard", "start", "surveys", "-", "--output=out", *flags.start]
        [(report, model)] = _run_round(dealt, FIRST, shipped, lambda _: start, {"surveys": dealt.surveys})
        for pass_number in range(1, report["passes"] + 1):
            pass_flags = replace(flags, train=[*flags.train, f"--pass={pass_number}", f"--passes={report['passes']}"])
            for number in range(1, layout.rounds + 1):
                model = _improve(model, dealt, number, layout, pass_flags, local, shipped)
        return model
    finally:
        parcels.unpersist()


def _count(parcels: DataFrame, layout: Layout) -> Dealt:
    surveys = []
    rows: Counter[tuple[int, int]] = Counter()
    for parcel in parcels.where(sf.col("round") == SURVEYS).select("content").collect():
        record = json.loads(parcel.content)
        surveys.append(record["survey"])
        rows.update({layout.place(lot): count for lot, count in record["lots"]})
    check_rows("the workers were dealt", rows.total(), sum(survey["rows"] for survey in surveys))
    usable = sum(survey["rows"] - survey["unlabelled_rows"] - survey["zero_weight_rows"] for survey in surveys)
    if not rows:
        raise ArrowfitError("the data is empty: it has no rows")
    return Dealt(parcels, "\n".join(map(json.dumps, surveys)).encode(), usable, rows)


def _improve(
    model: bytes, dealt: Dealt, number: int, layout: Layout, flags: Flags, local: Programs, shipped: Programs
) -> bytes:
    """Runs one round on all workers, and merges their parts on the driver."""
    step = ["shard", "train", "model", "-", "--output=out", f"--total-rows={dealt.usable}", *flags.train]
    step += [f"--round={number}", f"--rounds={layout.rounds}", f"--workers={layout.workers}"]
    written = _run_round(dealt, number, shipped, lambda worker: [*step, f"--worker={worker}"], {"model": model})
    parts = {f"part{i}": part for i, (_, part) in enumerate(written)}
    merge = local.command("shard", "merge", "model", *parts, "--output=out", with_learner=False)
    with Child(merge, {"model": model, **parts}) as child:
        child.finish()
        return child.read("out")


def _run_round(
    dealt: Dealt, number: int, shipped: Programs, step: Callable[[int], Sequence[str]], files: Mapping[str, bytes]
) -> list[tuple[Report, bytes]]:
    """Pipes each worker's rows of a round to its step, and returns what those printed and wrote."""

    def task(parcels: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rest = iter(parcels)
        if (first := next(rest, None)) is None:
            return
        worker = first.column("worker")[0].as_py()
        with Child(shipped.command(*step(worker)), files) as child:
            report = child.finish(unpack(chain([first], rest)))
            yield pa.record_batch({"worker": [worker], "report": [json.dumps(report)], "file": [child.read("out")]})

    own = dealt.parcels.where(sf.col("round") == number).select("worker", "content")
    results = own.mapInArrow(task, "worker long, report string, file binary").collect()
    reports = {result.worker: json.loads(result.report) for result in results}
    read = {worker: report["rows"] for worker, report in reports.items()}
    wanted = {worker: rows for (turn, worker), rows in dealt.rows.items() if turn == number}
    for worker in read.keys() | wanted.keys():
        check_rows(f"in round {number}, worker {worker} read", read.get(worker, 0), wanted.get(worker, 0))
    return [(reports[result.worker], bytes(result.file)) for result in results]
