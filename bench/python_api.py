"""Times the Python estimators: fit against the command line, and a one-row predict against LightGBM.

All train with their defaults on one Parquet file whose target is a class.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lightgbm
import pandas as pd
from arrowfit import ArrowfitClassifier, ArrowfitWarning

from measure import ARROWFIT, heading, row, seconds, side_by_side

PREDICTION_COUNT = 300


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_prediction_seconds(predict: Callable[[pd.DataFrame], object], frame: pd.DataFrame) -> float:
    """Returns the mean time of a call. Each gets a new one-row frame, so that nothing that pandas caches is reused."""
    rows = [frame.iloc[[index % len(frame)]] for index in range(PREDICTION_COUNT)]
    predict(frame.iloc[[0]])
    return measure_seconds(lambda: [predict(one_row) for one_row in rows]) / PREDICTION_COUNT


def compare_fit(table: Path, features: pd.DataFrame, labels: pd.Series) -> ArrowfitClassifier:
    estimator = ArrowfitClassifier(verbose=False)
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "model.afm")
        command_seconds, python_seconds = side_by_side(
            lambda: seconds([ARROWFIT, "train", table, "--target", labels.name, "--task=classify", "-o", output_path]),
            lambda: measure_seconds(lambda: estimator.fit(features, labels)),
        )
    overhead = python_seconds - command_seconds
    heading("Training", "Command line, ms", "fit, ms", "Overhead, ms", "Overhead, %")
    row(command_seconds * 1e3, python_seconds * 1e3, overhead * 1e3, overhead / command_seconds * 100)
    return estimator


def compare_predict(estimator: ArrowfitClassifier, features: pd.DataFrame, labels: pd.Series) -> None:
    """Both get the same frame, with strings as the dtype category, which LightGBM requires."""
    frame = features.astype(dict.fromkeys(features.select_dtypes(exclude=["number", "bool"]), "category"))
    peer = lightgbm.LGBMClassifier(verbose=-1).fit(frame, labels)
    arrowfit_seconds, peer_seconds = side_by_side(
        *(partial(measure_prediction_seconds, model.predict, frame) for model in (estimator, peer))
    )
    heading("Predicting one row of a DataFrame", "arrowfit, µs", "LightGBM, µs", "Speedup")
    row(arrowfit_seconds * 1e6, peer_seconds * 1e6, peer_seconds / arrowfit_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--target", default="label")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ArrowfitWarning)  # The same rows are predicted repeatedly, which is drift.
    features = pd.read_parquet(arguments.table)
    labels = features.pop(arguments.target)
    estimator = compare_fit(arguments.table, features, labels)
    compare_predict(estimator, features, labels)


if __name__ == "__main__":
    main()
