"""Compares arrowfit with LightGBM and CatBoost on real tables: real_tables.py DIRECTORY [MODEL...].

DIRECTORY holds NAME-train.parquet and NAME-test.parquet, with the target in the column "label". An optional
tables.json maps each NAME to its "task" ("classify" or "regress") and its free-text columns, "text". Without it, a
label of floats makes a regression. The loss is the log loss or the RMSE on the test rows.
"""

import json
import statistics
import sys
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib.figure import Figure
from numpy.typing import NDArray

from boosting import PEER_NAMES, Peer, Table
from measure import ARROWFIT, MODEL, Command, heading, output, row, seconds, side_by_side, training
from tables import FOLDER

TRAIN_FLAGS = {
    "fast": ["--preset", "fast"],
    "default": [],
    "best": ["--preset", "best"],
    "mvn": ["--learner", "mvn"],
    "bcmvn": ["--learner", "bcmvn"],
}
REFERENCE = "LightGBM"
MIN_PROBABILITY = 1e-7
PREDICTIONS = FOLDER / "predictions.parquet"


@dataclass(frozen=True)
class Result:
    loss: float
    seconds: float


def list_tables(directory: Path) -> list[Table]:
    manifest = directory / "tables.json"
    specs = json.loads(manifest.read_text()) if manifest.exists() else {}
    tables = []
    for train_path in sorted(directory.glob("*-train.parquet")):
        name = train_path.name.removesuffix("-train.parquet")
        spec = specs.get(name, {})
        has_floats = pa.types.is_floating(pq.read_schema(train_path).field("label").type)
        is_regression = spec["task"] == "regress" if "task" in spec else has_floats
        tables.append(Table(name, train_path, directory / f"{name}-test.parquet", is_regression, spec.get("text", [])))
    if not tables:
        raise SystemExit(f"{directory} has no file named NAME-train.parquet")
    return tables


def compute_loss(labels: pd.Series, predictions: NDArray[np.float64], classes: list[str]) -> float:
    """Returns the log loss, or the RMSE if there are no classes."""
    if not classes:
        return float(np.sqrt(np.mean((labels.to_numpy() - predictions) ** 2)))
    is_true_class = labels.astype(str).str.lower().to_numpy()[:, None] == np.array([c.lower() for c in classes])
    return float(-np.log(np.maximum((predictions * is_true_class).sum(axis=1), MIN_PROBABILITY)).mean())


def build_predict_command(path: Path, table: Table) -> Command:
    flags = [] if table.is_regression else ["--probabilities"]
    return [ARROWFIT, "predict", MODEL, path, "-o", PREDICTIONS, *flags]


def run_arrowfit(table: Table, flags: list[str]) -> Result:
    task = "regress" if table.is_regression else "classify"
    train_seconds = seconds(training(table.train_path, "--task", task, *flags))
    output(build_predict_command(table.test_path, table))
    scores = pd.read_parquet(PREDICTIONS)
    probabilities = scores.filter(regex="^probability_")
    classes = [name.removeprefix("probability_") for name in probabilities.columns]
    predictions = probabilities if classes else scores["prediction"]
    labels = pd.read_parquet(table.test_path, columns=["label"])["label"]
    return Result(compute_loss(labels, predictions.to_numpy(float), classes), train_seconds)


def run_peer(table: Table, name: str) -> Result:
    peer = Peer(name, table)
    train_seconds = peer.fit()
    test = pd.read_parquet(table.test_path)
    return Result(compute_loss(test["label"], peer.predict(test), peer.classes), train_seconds)


def draw_chart(means: dict[str, Result]) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    presets = [means[name] for name in ["fast", "default", "best"] if name in means]
    axes.plot([r.seconds for r in presets], [r.loss for r in presets], color="#0072b2")
    for name, result in means.items():
        if name in {"mvn", "bcmvn"}:
            continue
        is_peer = name in PEER_NAMES
        axes.plot(result.seconds, result.loss, "o", color="#777777" if is_peer else "#0072b2")
        label = name if is_peer else f"arrowfit {name}"
        axes.annotate(label, (result.seconds, result.loss), xytext=(6, 5), textcoords="offset points")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Seconds from a Parquet file to a model")
    axes.set_ylabel(f"Test loss over {REFERENCE}'s")
    axes.margins(x=0.15, y=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(FOLDER / "loss-and-time.png", dpi=120)


def compare_training(tables: list[Table], names: list[str]) -> None:
    heading(f"Loss over {REFERENCE}'s, and seconds", "Table", "Rows", *names)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for table in tables:
        runs = {n: run_peer(table, n) if n in PEER_NAMES else run_arrowfit(table, TRAIN_FLAGS[n]) for n in names}
        for name, run in runs.items():
            results[name].append(Result(run.loss / runs[REFERENCE].loss, run.seconds))
        cells = [f"{results[name][-1].loss:.3f}, {results[name][-1].seconds:.2f}" for name in names]
        row(table.name, f"{pq.read_metadata(table.train_path).num_rows:,}", *cells)
    means = {
        name: Result(
            statistics.geometric_mean(r.loss for r in results[name]),
            statistics.geometric_mean(r.seconds for r in results[name]),
        )
        for name in names
    }
    row("**Geometric mean**", "", *(f"**{r.loss:.3f}, {r.seconds:.3f}**" for r in means.values()))
    draw_chart(means)


def compare_prediction(table: Table) -> None:
    """Times scoring the rows of a table's training file. The peer writes nothing."""
    peer = Peer(REFERENCE, table)
    peer.fit()
    run_arrowfit(table, [])

    def time_peer() -> float:
        start = time.perf_counter()
        peer.predict(pd.read_parquet(table.train_path))
        return time.perf_counter() - start

    ours, theirs = side_by_side(partial(seconds, build_predict_command(table.train_path, table)), time_peer)
    heading("Prediction", "Table", "`predict` to Parquet, s", f"{REFERENCE}, s", "Speed-up")
    row(table.name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x")


def main(directory: str, *model_names: str) -> None:
    known_names = [*TRAIN_FLAGS, *PEER_NAMES]
    if unknown := set(model_names) - set(known_names):
        raise SystemExit(f"there is no model {', '.join(unknown)}: choose from {', '.join(known_names)}")
    warnings.simplefilter("ignore")
    FOLDER.mkdir(parents=True, exist_ok=True)
    tables = list_tables(Path(directory))
    compare_training(tables, [name for name in known_names if name in {REFERENCE, *(model_names or known_names)}])
    compare_prediction(max(tables, key=lambda table: pq.read_metadata(table.train_path).num_rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
