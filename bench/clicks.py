"""Times arrowfit, LightGBM and Vowpal Wabbit on a generated click log: clicks.py [ROW_COUNT].

A row has 10 numbers and 15 categories with Zipf frequencies, of up to a million values. The chance of a click depends
on each column, and on products of pairs of them.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from vowpalwabbit import Workspace

from boosting import Table
from measure import heading, mebibytes, row, training
from real_tables import Result, compute_loss, run_arrowfit, run_peer
from tables import parquet

NUMBER_COUNT = 10
CARDINALITIES = np.geomspace(4, 1_000_000, 15).round().astype(int)
ZIPF_EXPONENT = 1.1
INTERACTING_PAIRS = [(0, 9), (2, 6), (3, 11), (5, 7)]
GROUP_ROW_COUNT = 500_000
TEST_ROW_COUNT = 300_000
MEMORY_FLAGS = ["--memory", "512MiB"]


def generate_groups(row_count: int, seed: int) -> Iterator[pa.Table]:
    model_random = np.random.default_rng(0)
    effects = [model_random.normal(size=(2, cardinality)) for cardinality in CARDINALITIES]
    cumulative = [np.cumsum(np.arange(1, cardinality + 1) ** -ZIPF_EXPONENT) for cardinality in CARDINALITIES]
    names = [pl.Series(model_random.permutation(cardinality)).cast(pl.String) for cardinality in CARDINALITIES]
    random = np.random.default_rng(seed)
    for start in range(0, row_count, GROUP_ROW_COUNT):
        size = min(GROUP_ROW_COUNT, row_count - start)
        normals = random.standard_normal((NUMBER_COUNT, size), dtype=np.float32)
        indices = [np.searchsorted(weights, random.random(size) * weights[-1]) for weights in cumulative]
        log_odds = -2 + 0.25 * np.sin(normals * np.linspace(0.5, 3, NUMBER_COUNT)[:, None]).sum(axis=0)
        log_odds += 0.3 * sum(effect[0, index] for effect, index in zip(effects, indices, strict=True))
        for number, (first, second) in enumerate(INTERACTING_PAIRS):
            factor = effects[first][1, indices[first]]
            log_odds += factor * (0.4 * effects[second][1, indices[second]] + 0.2 * normals[number])
        columns = {f"n{index}": pl.Series(np.exp(values)) for index, values in enumerate(normals)}
        columns |= {f"c{index}": "v" + names[index].gather(values) for index, values in enumerate(indices)}
        columns["label"] = pl.Series(random.random(size) < 1 / (1 + np.exp(-log_odds))).cast(pl.Int8)
        yield pl.DataFrame(columns).to_arrow(compat_level=pl.CompatLevel.oldest())


def write_examples(source: Path, destination: Path) -> None:
    """Writes Vowpal Wabbit's text format, with the logarithm of each number."""
    numbers = [pl.format("n{}:{}", pl.lit(i), pl.col(f"n{i}").log().round(3)) for i in range(NUMBER_COUNT)]
    categories = [pl.format("c{}={}", pl.lit(i), pl.col(f"c{i}")) for i in range(len(CARDINALITIES))]
    line = pl.concat_str(2 * pl.col("label") - 1, pl.lit("|"), *numbers, *categories, separator=" ")
    pl.scan_parquet(source).select(line).sink_csv(destination, include_header=False, quote_style="never")


def run_vowpal_wabbit(table: Table) -> Result:
    """Makes one pass. Writing the text format is not timed."""
    with tempfile.TemporaryDirectory() as directory:
        train, test, model, scores = (Path(directory, name) for name in ["train", "test", "model", "scores"])
        write_examples(table.train_path, train)
        write_examples(table.test_path, test)
        start = time.perf_counter()
        Workspace(f"-d {train} -b 24 --loss_function logistic -f {model} --quiet").finish()
        train_seconds = time.perf_counter() - start
        Workspace(f"-d {test} -i {model} -t -p {scores} --quiet").finish()
        probabilities = 1 / (1 + np.exp(-np.loadtxt(scores)))
    labels = pd.read_parquet(table.test_path, columns=["label"])["label"]
    return Result(compute_loss(labels, np.c_[1 - probabilities, probabilities], ["0", "1"]), train_seconds)


def create_table(row_count: int) -> Table:
    train_path = parquet(f"clicks-{row_count}-train", partial(generate_groups, row_count, seed=1))
    test_path = parquet("clicks-test", partial(generate_groups, TEST_ROW_COUNT, seed=2))
    return Table("clicks", train_path, test_path, is_regression=False)


def main(row_count: str = "10000000") -> None:
    table = create_table(int(row_count))
    heading(f"A click log of {pq.read_metadata(table.train_path).num_rows:,} rows", "Model", "Log loss", "s")
    for name, run in {
        "arrowfit": partial(run_arrowfit, table, MEMORY_FLAGS),
        "LightGBM": partial(run_peer, table, "LightGBM"),
        "Vowpal Wabbit": partial(run_vowpal_wabbit, table),
    }.items():
        result = run()
        row(name, f"{result.loss:.4f}", result.seconds)
    print(f"\narrowfit's processes peak at {mebibytes(training(table.train_path, *MEMORY_FLAGS)):.0f} MiB or less.")


if __name__ == "__main__":
    main(*sys.argv[1:])
