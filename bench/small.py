"""A scikit-learn user's script for a small table: small.py TABLE FITS. It prints the seconds that the fits took."""

import sys
import time
import warnings

import polars as pl
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def main(path: str, fits: str) -> None:
    warnings.simplefilter("ignore")
    began, frame = time.perf_counter(), pl.read_parquet(path)
    for seed in range(int(fits)):
        features, _, labels, _ = train_test_split(
            frame.drop("label").to_numpy(), frame["label"].to_numpy(), train_size=0.7, random_state=seed
        )
        make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)).fit(features, labels)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
