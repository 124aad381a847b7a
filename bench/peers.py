"""Trains one peer as a Python user would, and prints JSON: peers.py NAME TRAIN TEST EPOCHS.

The clock runs from the Parquet file to the model. It leaves out the interpreter's start and all imports.
"""

import json
import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Features = NDArray[np.float32]
Classes = NDArray[np.int64]


class Torch:
    """A tuned PyTorch MLP: 128 ReLU units, batches of 512, and fused Adam whose rate falls linearly."""

    def __init__(self, epochs: int) -> None:
        import torch

        self.torch, self.epochs = torch, epochs
        torch.manual_seed(0)
        torch.optim.Adam([torch.nn.Parameter(torch.ones(1))], fused=True)  # its first use imports more

    def fit(self, features: Features, classes: Classes) -> None:
        torch, nn, (rows, width) = self.torch, self.torch.nn, features.shape
        inputs, targets = torch.from_numpy(features), torch.from_numpy(classes)
        self.network = nn.Sequential(nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, int(classes.max()) + 1))
        peak = min(0.02, 0.1 / width**0.5)
        optimiser = torch.optim.Adam(self.network.parameters(), lr=peak, fused=True)
        steps_left = steps = self.epochs * -(-rows // 512)
        for _ in range(self.epochs):
            for chosen in torch.split(torch.randperm(rows), 512):
                optimiser.param_groups[0]["lr"] = peak * steps_left / steps
                optimiser.zero_grad()
                loss = nn.functional.cross_entropy(self.network(inputs.index_select(0, chosen)), targets[chosen])
                loss.backward()
                optimiser.step()
                steps_left -= 1

    def predict(self, features: Features) -> Any:
        with self.torch.inference_mode():
            pieces = self.torch.split(self.torch.from_numpy(features), 4096)
            return np.concatenate([self.network(piece).argmax(dim=1).numpy() for piece in pieces])


class VowpalWabbit:
    """One-against-all logistic regression. Writing its text format is left out of its time."""

    def __init__(self, epochs: int) -> None:
        from vowpalwabbit import Workspace

        self.run, self.epochs, self.folder = Workspace, epochs, tempfile.TemporaryDirectory()
        self.untimed = 0.0

    def write(self, features: Features, classes: Classes) -> Path:
        began, path = time.perf_counter(), Path(self.folder.name, "rows.vw")
        cells = [pl.format("{}:{}", pl.lit(j), pl.nth(j).round(4)) for j in range(features.shape[1])]
        lines = pl.from_numpy(features).select(
            pl.format("{} |", pl.Series(classes + 1)).alias("label"), *(c.alias(str(j)) for j, c in enumerate(cells))
        )
        lines.write_csv(path, separator=" ", include_header=False, quote_style="never")
        self.untimed += time.perf_counter() - began
        return path

    def fit(self, features: Features, classes: Classes) -> None:
        passes = f"--passes {self.epochs} --cache --holdout_off" if self.epochs > 1 else ""
        rows = self.write(features, classes)
        self.run(
            f"-d {rows} --oaa {classes.max() + 1} --loss_function logistic {passes} -f {rows}.model --quiet"
        ).finish()

    def predict(self, features: Features) -> Any:
        rows = self.write(features, np.zeros(len(features), np.int64))
        self.run(f"-d {rows} -i {rows}.model -t -p {rows}.out --quiet").finish()
        return np.loadtxt(f"{rows}.out", dtype=np.int64) - 1


def build(name: str, epochs: int) -> Any:
    from sklearn import linear_model, neural_network

    match name:
        case "torch":
            return Torch(epochs)
        case "vw":
            return VowpalWabbit(epochs)
        case "mlp":
            return neural_network.MLPClassifier(max_iter=epochs, random_state=0)
        case "perceptron":
            return linear_model.Perceptron(max_iter=epochs, tol=None, n_jobs=-1)
        case "logistic":
            return linear_model.LogisticRegression()
        case "lightgbm":
            import lightgbm

            return lightgbm.LGBMClassifier(verbose=-1)
    raise SystemExit(f"there is no peer {name}")


class Preparation:
    """Standardises the features and numbers the labels, as the training rows decide."""

    def __init__(self, frame: pl.DataFrame) -> None:
        features = frame.drop("label").cast(pl.Float32)
        self.centre, self.spread = features.mean().to_numpy(), features.std().to_numpy().copy()
        self.spread[self.spread == 0] = 1
        self.classes = pl.Enum(frame["label"].unique().cast(pl.String).sort())

    def features(self, frame: pl.DataFrame) -> Features:
        values: Features = frame.drop("label").cast(pl.Float32).to_numpy(order="c", writable=True)
        values -= self.centre
        values /= self.spread
        return values

    def labels(self, frame: pl.DataFrame) -> Classes:
        return frame["label"].cast(pl.String).cast(self.classes, strict=False).to_physical().to_numpy().astype(np.int64)


def main(name: str, train: str, test: str, epochs: str) -> None:
    warnings.simplefilter("ignore")
    model = build(name, int(epochs))
    began = time.perf_counter()
    frame = pl.read_parquet(train)
    preparation = Preparation(frame)
    model.fit(preparation.features(frame), preparation.labels(frame))
    seconds = time.perf_counter() - began - getattr(model, "untimed", 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    began = time.perf_counter()
    frame = pl.read_parquet(test)
    predicted = model.predict(preparation.features(frame))
    scoring = time.perf_counter() - began
    accuracy = 100 * float(np.mean(predicted == preparation.labels(frame)))
    print(json.dumps({"seconds": seconds, "scoring": scoring, "accuracy": accuracy, "mebibytes": peak}))


if __name__ == "__main__":
    main(*sys.argv[1:])
