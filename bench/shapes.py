"""Times arrowfit on other shapes, formats, commands and kernels: shapes.py [SECTION...]."""

import json
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow.csv
import pyarrow.feather

import layouts
import tables
from measure import (
    ARROWFIT,
    MODEL,
    Command,
    accuracy,
    fewest_epochs,
    first_run,
    heading,
    mebibytes,
    output,
    peer,
    row,
    run_sections,
    seconds,
    side_by_side,
    training,
)
from tables import FOLDER, Task, synthetic


def median(command: Command, rounds: int = 3) -> float:
    return side_by_side(partial(seconds, command), rounds=rounds)[0]


def shapes() -> None:
    heading("Other shapes", "Rows x columns, classes", "%", "s", "Epochs", "PyTorch %", "s", "Speed-up")
    for rows, columns, classes in [
        (10_000, 20, 3),
        (100_000, 200, 5),
        (5_000_000, 8, 2),
        (20_000, 2000, 2),
        (300_000, 50, 100),
    ]:
        task = synthetic(f"{rows}x{columns}-{classes}", rows, columns, classes)
        against_torch(f"{rows:,} x {columns:,}, {classes}", task)
    against_torch("multi as float64", layouts.doubles())


def against_torch(title: str, task: Task) -> None:
    output(training(task.train))
    score = accuracy(task.test)
    epochs = fewest_epochs("torch", task, score)
    ours, theirs = side_by_side(
        partial(seconds, training(task.train)), lambda: peer("torch", task, epochs).seconds, rounds=3
    )
    row(title, score, ours, epochs, first_run("torch", task, epochs).accuracy, theirs, f"{theirs / ours:.1f}x")


def scale() -> None:
    heading("With --memory 256MiB", "Table", "%", "s", "Peak MiB")
    tall = tables.tall()
    cases: list[tuple[str, Path, Path]] = [
        ("tall: 2M x 32", tall.train, tall.test),
        ("2M x 32, sorted by label", layouts.sorted_by_label(2_000_000), tall.test),
        ("20M x 32, sorted by label", layouts.sorted_by_label(20_000_000), tall.test),
        ("8M x 32, one row group", layouts.one_row_group(), tall.test),
        ("tall in 5,000 files", layouts.many_files(), tall.test),
        ("tall as CSV", layouts.tall_as("csv"), tall.test),
    ]
    for title, task in [
        ("20,000 x 1,000", synthetic("wide-1000", 20_000, 1000, 2)),
        ("20,000 x 10,000", synthetic("wide-10000", 20_000, 10_000, 2)),
        ("multi: 500k x 64, 10 classes", tables.multi()),
        ("500k x 64, up to 1,000 classes", synthetic("classes", 500_000, 64, 1000)),
        ("multi, half the cells null", layouts.nulls()),
        ("multi, each column 8 words", layouts.categories()),
    ]:
        cases.append((title, task.train, task.test))
    for title, train, test in cases:
        command = training(train, "--memory", "256MiB")
        peak = mebibytes(command)
        row(title, accuracy(test), median(command), round(peak))


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def formats() -> None:
    heading("Formats of tall", "Format", "`train` s", "`predict` s", "`inspect` s", "Reader", "s")
    cases: list[tuple[str, Path, str, Callable[[Path], object]]] = [
        ("Parquet", tables.tall().train, "polars", pl.read_parquet),
        ("Arrow", layouts.tall_as("arrow"), "pyarrow", pyarrow.feather.read_table),
        ("CSV", layouts.tall_as("csv"), "pyarrow", pyarrow.csv.read_csv),
    ]
    for title, path, reader, read in cases:
        *ours, theirs = side_by_side(
            partial(seconds, training(path)),
            partial(seconds, [ARROWFIT, "predict", MODEL, path, "-o", FOLDER / f"predictions{path.suffix}"]),
            partial(seconds, [ARROWFIT, "inspect", path]),
            partial(timed, partial(read, path)),
        )
        row(title, *ours, reader, theirs)


def commands() -> None:
    heading("Commands on multi", "Command", "s")
    data = tables.multi().train
    for flags in [
        [],
        ["--validation", "0.1"],
        ["--checkpoint", str(FOLDER / "checkpoint")],
        ["--report", str(FOLDER / "report.html")],
    ]:
        row(f"`{' '.join(['train', *flags[:1]])}`", median(training(data, *flags)))
    for title, arguments in {
        "evaluate": ["evaluate", MODEL, data],
        "predict": ["predict", MODEL, data, "-o", FOLDER / "out.parquet"],
        "predict --probabilities": ["predict", MODEL, data, "--probabilities", "-o", FOLDER / "out.parquet"],
        "predict --probabilities, to CSV": ["predict", MODEL, data, "--probabilities", "-o", FOLDER / "out.csv"],
        "transform": ["transform", MODEL, data, "-o", FOLDER / "out.parquet"],
        "export": ["export", MODEL, "-o", FOLDER / "out.onnx"],
        "compare --learners snp,mvn --runs 3": [
            "compare",
            data,
            "--target",
            "label",
            "--learners",
            "snp,mvn",
            "--runs",
            "3",
        ],
    }.items():
        row(f"`{title}`", median([ARROWFIT, *map(str, arguments)]))


def neurons() -> None:
    heading("The online neurons, 5 epochs, in millions of rows a second", "Learner", "tall", "multi")
    for learner in ["perceptron", "snp", "mvn", "bcmvn"]:
        rates = []
        for task in [tables.tall(), tables.multi()]:
            form = [] if learner == "perceptron" else ["--set", "form=neuron"]
            command = training(task.train, "--learner", learner, "--epochs", "5", "--json", *form)
            summary = json.loads(output(command))
            rates.append(summary["rows"] * summary["epochs"] / median(command) / 1e6)
        row(f"`{learner}`", *rates)


def kernels() -> None:
    heading("Kernel sets and cores, in seconds to train", "Table", "Fastest set", "One core", "`avx2`", "`go`")
    for task in [tables.tall(), tables.multi(), tables.fashion()]:
        command = training(task.train)
        one_core: Command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]
        slower = [partial(seconds, command, {"ARROWFIT_KERNELS": name}) for name in ["avx2", "go"]]
        row(task.name, *side_by_side(partial(seconds, command), partial(seconds, one_core), *slower, rounds=3))


if __name__ == "__main__":
    run_sections([shapes, scale, formats, commands, neurons, kernels])
