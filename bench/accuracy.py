"""Cross-validates arrowfit's defaults and its peers on the same folds: accuracy.py [TABLE.parquet...].

A table has numeric features and a column "label". Labels that are floats make it a regression.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import linear_model, metrics, model_selection, neural_network
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from measure import ARROWFIT, MODEL, heading, output, row, training
from tables import FOLDER, SAMPLES

LEARNERS = ["snp", "mvn", "bcmvn"]
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "Perceptron": linear_model.Perceptron,
    "Logistic": lambda: linear_model.LogisticRegression(max_iter=1000),
    "MLP": lambda: neural_network.MLPClassifier(random_state=0),
    "LightGBM": lambda: lightgbm.LGBMClassifier(verbose=-1),
}
REGRESSORS: dict[str, Callable[[], Any]] = {
    "Ridge": linear_model.Ridge,
    "MLP": lambda: neural_network.MLPRegressor(random_state=0),
    "LightGBM": lambda: lightgbm.LGBMRegressor(verbose=-1),
}

Fold = tuple[pl.DataFrame, pl.DataFrame]


def folds(frame: pl.DataFrame, splitter: Callable[..., Any]) -> Iterator[Fold]:
    repeats = 3 if len(frame) < 5000 else 1
    for train, test in splitter(n_splits=5, n_repeats=repeats, random_state=0).split(frame, frame["label"]):
        yield frame[train], frame[test]


def ours(learner: str, fold: Fold, task: str) -> pl.DataFrame:
    train, test, scores = (FOLDER / f"fold-{name}.parquet" for name in ["train", "test", "scores"])
    fold[0].write_parquet(train)
    fold[1].write_parquet(test)
    output(training(train, "--learner", learner, "--task", task))
    output([ARROWFIT, "predict", MODEL, test, "-o", scores, *(["--probabilities"] if task == "classify" else [])])
    return pl.read_parquet(scores)


def features(frame: pl.DataFrame) -> NDArray[np.float64]:
    return frame.drop("label").cast(pl.Float64).to_numpy()


def fitted(model: Any, train: pl.DataFrame, labels: pl.Series) -> Any:
    return make_pipeline(SimpleImputer(), StandardScaler(), model).fit(features(train), labels.to_numpy())


def classify(fold: Fold) -> list[tuple[float, float]]:
    """Returns each model's accuracy and log loss."""
    (train, test), results = fold, []
    truth, classes = test["label"].to_numpy(), train["label"].unique().sort().to_list()

    def score(predicted: Any, probabilities: Any) -> tuple[float, float]:
        loss = np.nan if probabilities is None else metrics.log_loss(truth, probabilities, labels=classes)
        return 100 * metrics.accuracy_score(truth, predicted), loss

    for learner in LEARNERS:
        scores = ours(learner, fold, "classify")
        results.append(
            score(scores["prediction"].to_numpy(), scores.select(f"probability_{c}" for c in classes).to_numpy())
        )
    for make in CLASSIFIERS.values():
        model, rows = fitted(make(), train, train["label"]), features(test)
        results.append(
            score(model.predict(rows), model.predict_proba(rows) if hasattr(model, "predict_proba") else None)
        )
    return results


def regress(fold: Fold) -> list[float]:
    """Returns each model's RMSE. The peers get a standardised target."""
    train, test = fold
    mean, spread = train["label"].to_numpy().mean(), train["label"].to_numpy().std()
    predictions = [ours(learner, fold, "regress")["prediction"].to_numpy() for learner in LEARNERS]
    for make in REGRESSORS.values():
        predictions.append(
            fitted(make(), train, (train["label"] - mean) / spread).predict(features(test)) * spread + mean
        )
    return [metrics.root_mean_squared_error(test["label"], predicted) for predicted in predictions]


def main(paths: list[Path]) -> None:
    warnings.simplefilter("ignore")
    FOLDER.mkdir(parents=True, exist_ok=True)
    frames = {path.stem: pl.read_parquet(path) for path in paths}
    amounts = {name: frames.pop(name) for name in list(frames) if frames[name]["label"].dtype.is_float()}
    if frames:
        heading("Accuracy (%)", "Table", *LEARNERS, *CLASSIFIERS)
        means = []
        for name, frame in frames.items():
            means.append(np.mean([classify(f) for f in folds(frame, model_selection.RepeatedStratifiedKFold)], axis=0))
            row(name, *means[-1][:, 0])
        accuracies, losses = np.mean(means, axis=0).T
        row("**Mean**", *accuracies)
        row("Mean log loss", *("none" if np.isnan(loss) else f"{loss:.3f}" for loss in losses))
    if amounts:
        heading("RMSE", "Table", *LEARNERS, *REGRESSORS)
        for name, frame in amounts.items():
            row(name, *np.mean([regress(f) for f in folds(frame, model_selection.RepeatedKFold)], axis=0))


if __name__ == "__main__":
    main([Path(path) for path in sys.argv[1:]] or sorted(set(SAMPLES.glob("*.parquet")) - set(SAMPLES.glob("texas-*"))))
