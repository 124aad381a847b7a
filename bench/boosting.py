"""Gradient-boosted trees on a table with any columns, prepared as a competent user would prepare them.

The trees get native categories, the calendar parts of each date, and free text as TF-IDF or as CatBoost's own tokens.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

PEER_NAMES = ["LightGBM", "LightGBM tuned", "CatBoost"]
TUNED_PARAMETERS = {
    "n_estimators": 3000,
    "learning_rate": 0.04,
    "early_stopping_round": 50,
    "colsample_bytree": 0.7,
    "subsample": 0.8,
    "subsample_freq": 1,
}
VALIDATION_SHARE = 0.1
MAX_TOKEN_COUNT = 2000


@dataclass(frozen=True)
class Table:
    """A training file and a test file, whose target is the column "label"."""

    name: str
    train_path: Path
    test_path: Path
    is_regression: bool
    text_columns: list[str] = field(default_factory=list)


class Peer:
    """One of PEER_NAMES, for one table."""

    def __init__(self, name: str, table: Table) -> None:
        self.name = name
        self.table = table
        self.encoders: dict[str, Any] = {}
        self.classes: list[str] = []
        self.model: Any = None

    def encode_column(self, name: str, values: pd.Series) -> dict[str, Any]:
        """Returns the features of one column. The first call for a column fits its encoder."""
        if pd.api.types.infer_dtype(values) in {"date", "datetime", "datetime64"}:
            times = pd.to_datetime(values).dt.as_unit("s")
            parts = {f"{name}_{part}": getattr(times.dt, part) for part in ["hour", "dayofweek", "dayofyear"]}
            return {name: times.astype("int64"), **parts}
        if pd.api.types.is_numeric_dtype(values):
            return {name: values.astype(float)}
        if self.name == "CatBoost":
            return {name: values.astype(object).fillna("")}
        if name in self.table.text_columns:
            texts = values.fillna("")
            if name not in self.encoders:
                self.encoders[name] = TfidfVectorizer(max_features=MAX_TOKEN_COUNT).fit(texts)
            weights = self.encoders[name].transform(texts).toarray()
            return {f"{name}_{index}": weights[:, index] for index in range(weights.shape[1])}
        if name not in self.encoders:
            self.encoders[name] = pd.Index(values.dropna().unique())
        categories = self.encoders[name]
        return {name: pd.Categorical.from_codes(categories.get_indexer(values), categories)}

    def encode_features(self, frame: pd.DataFrame) -> pd.DataFrame:
        features: dict[str, Any] = {}
        for name in frame.columns.drop("label"):
            features.update(self.encode_column(name, frame[name]))
        return pd.DataFrame(features)

    def create_model(self, features: pd.DataFrame) -> Any:
        if self.name == "CatBoost":
            strings = features.columns[features.dtypes == np.dtype(object)]
            create = catboost.CatBoostRegressor if self.table.is_regression else catboost.CatBoostClassifier
            return create(
                verbose=0,
                allow_writing_files=False,
                text_features=self.table.text_columns,
                cat_features=list(strings.drop(self.table.text_columns)),
            )
        create = lightgbm.LGBMRegressor if self.table.is_regression else lightgbm.LGBMClassifier
        return create(verbose=-1, **(TUNED_PARAMETERS if self.name == "LightGBM tuned" else {}))

    def fit(self) -> float:
        """Trains from the file, and returns the seconds that took."""
        start = time.perf_counter()
        frame = pd.read_parquet(self.table.train_path)
        features = self.encode_features(frame)
        labels = frame["label"].to_numpy()
        if not self.table.is_regression:
            labels, classes = pd.factorize(frame["label"], sort=True)
            self.classes = list(classes.astype(str))
        self.model = self.create_model(features)
        if self.name == "LightGBM tuned":
            is_held_out = np.random.default_rng(0).random(len(frame)) < VALIDATION_SHARE
            held_out = [(features[is_held_out], labels[is_held_out])]
            self.model.fit(features[~is_held_out], labels[~is_held_out], eval_set=held_out)
        else:
            self.model.fit(features, labels)
        return time.perf_counter() - start

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        """Returns the amounts, or a column of probabilities for each of self.classes."""
        predict = self.model.predict if self.table.is_regression else self.model.predict_proba
        return np.asarray(predict(self.encode_features(frame)))
