"""What the classifier and the regressor share."""

import os
import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, column_or_1d

from arrowfit import _flags
from arrowfit._child import Report
from arrowfit._inputs import COMPLEX_COLUMN, FileInput, MemoryInput, generate_names, is_instance, open_input
from arrowfit._logs import emit_warning, is_interactive
from arrowfit._model import MODEL_FILE, Model, create_child, get_paths, iterate_batches

# The sample of rows from which importances are computed is smaller for a wide table.
MAX_SAMPLE_ROWS = 4096
MIN_SAMPLE_ROWS = 64
MAX_SAMPLE_CELLS = 1 << 20

Columns = str | int | Sequence[str | int] | None


class ArrowfitEstimator(BaseEstimator):  # type: ignore[misc]
    """The base class of the estimators."""

    _task: ClassVar[str]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    summary_: Report

    def __init__(
        self,
        *,
        preset: str | None = None,
        learner: str | None = None,
        options: Mapping[str, object] | None = None,
        epochs: int | None = None,
        metric: str | None = None,
        validation_fraction: float | None = None,
        patience: int | None = None,
        split_by_time: str | int | None = None,
        split_by_group: str | int | None = None,
        categorical: Columns = None,
        text: Columns = None,
        ignore: Columns = None,
        complex: str | Sequence[str] | None = None,
        na_values: str | Sequence[str] | None = None,
        max_drift: float | None = None,
        memory: str | int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.preset = preset
        self.learner = learner
        self.options = options
        self.epochs = epochs
        self.metric = metric
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.split_by_time = split_by_time
        self.split_by_group = split_by_group
        self.categorical = categorical
        self.text = text
        self.ignore = ignore
        self.complex = complex
        self.na_values = na_values
        self.max_drift = max_drift
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains a model. y and sample_weight are arrays, or the names of columns of X."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        data = open_input(X)
        if isinstance(data, MemoryInput) and data.row_count == 1:
            raise ValueError("X has 1 sample, but fit requires at least 2")
        target = y if isinstance(y, str) else self._add_target(data, y, _get_series_name(y))
        weight_flags = _add_weights(data, sample_weight)
        parameters = self.get_params(deep=False)
        runtime_flags = _flags.build_runtime_flags(parameters)
        arguments = ["train", "--output", MODEL_FILE, f"--task={self._task}", f"--target={target}"]
        arguments += [*weight_flags, *runtime_flags, *_build_column_and_fit_flags(data, parameters)]
        is_sampled = isinstance(data, MemoryInput) and data.supports_sampling()
        if not is_sampled:
            arguments.append("--importance")  # The rows cannot be read again later.
        with create_child(arguments, get_paths(data), shows_progress=self._shows_progress()) as child:
            summary = child.finish(iterate_batches(data), may_skip_rows=True)
            content = child.read(MODEL_FILE)
        del summary["model"]

        model = Model(content, [*runtime_flags, *_flags.build_plugin_flags(parameters["learner"])])
        model.importances = summary.get("importance", [])
        if isinstance(data, FileInput):
            self._set_model_from_file(model, model.inspect_file())
        else:
            if is_sampled:
                model.importance_sample = (_sample_rows(data.table), weight_flags)
            labels = data.extra_columns.get(target)
            self._set_target_attributes(model.inspect_file() if labels is None else summary, labels, y)
            non_features = [name for name in (y, sample_weight) if isinstance(name, str)]
            self._set_model(model, [name for name in data.names if name not in non_features], data.has_names)
        self.summary_ = summary
        return self

    def explain(self, X: Any, reason_count: int = 3) -> Any:
        """Returns a table with prediction, and reason_N and contribution_N for the most influential columns.

        It is a pandas or polars DataFrame if X is one, and otherwise a pyarrow Table.
        """
        if reason_count < 1:
            raise ValueError(f"reason_count must be at least 1, but it is {reason_count}")
        table = self._predict_table(X, {"explain": int(reason_count)})
        if is_instance(X, "pandas", "DataFrame"):
            return table.to_pandas().set_axis(X.index)
        if is_instance(X, "polars", "DataFrame"):
            return type(X)(table)
        return table

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> dict[str, Any]:
        """Returns the result of `arrowfit evaluate --json`: metrics, baseline, importance and drift.

        Without y, X must have the model's target column.
        """
        data = self._open_features(X)
        target = self.summary_["target"]
        if isinstance(y, str) and y != target:
            raise ValueError(f"y is {y!r}, but the model's target column is {target!r}")
        if y is not None and not isinstance(y, str) and self._add_target(data, y, target) != target:
            raise ValueError(f"X already has the target column {target!r}, so y must be omitted")
        return self._model.evaluate_input(data, _add_weights(data, sample_weight))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """The permutation importance of each feature on training rows, clipped at 0 and scaled to a sum of 1."""
        entries = self._get_model().get_importances()
        if entries is None:
            raise AttributeError("a model file has no feature_importances_: use evaluate(X, y)['importance']")
        indices = {name: index for index, name in enumerate(self._column_names)}
        importances = np.zeros(self.n_features_in_)
        for entry in entries:
            sources = _find_source_indices(entry["column"], indices)
            importances[sources] += max(entry["importance"] or 0, 0) / max(len(sources), 1)
        return importances / (importances.sum() or 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Atomically writes a model file, which every arrowfit command reads."""
        content = self._get_model().content
        destination = Path(path).resolve()
        temporary = destination.with_name(f".arrowfit-{uuid.uuid4().hex}")
        try:
            with temporary.open("xb") as file:
                if destination.exists():
                    shutil.copymode(destination, temporary)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **parameters: Any) -> Self:
        """Returns a fitted estimator for a model file. parameters go to the constructor."""
        estimator = cls(**parameters)
        parameters = estimator.get_params(deep=False)
        flags = [*_flags.build_runtime_flags(parameters), *_flags.build_plugin_flags(parameters["learner"])]
        model = Model(Path(path).read_bytes(), flags)
        with create_child(["inspect"], [os.fspath(path)]) as child:
            description = child.finish()
        if description.get("task") != cls._task:
            raise ValueError(f"{cls.__name__} cannot load {path}, which is not a model with the task {cls._task!r}")
        estimator._set_model_from_file(model, description)
        estimator.summary_ = {key: value for key, value in description.items() if key not in ("recipe", "arrays")}
        return estimator

    def close(self) -> None:
        """Stops the prediction process before garbage collection does. The next prediction starts another."""
        if self.__sklearn_is_fitted__():
            self._model.predictor.close()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _convert_target(self, y: Any) -> pa.Array:
        raise NotImplementedError

    def _set_target_attributes(self, description: Report, labels: pa.Array | None = None, y: Any = None) -> None:
        """Without labels, description is the result of `arrowfit inspect`."""

    def _add_target(self, data: FileInput | MemoryInput, y: Any, name: str) -> str:
        if isinstance(data, FileInput):
            raise TypeError("y must be a column name when X is a path")
        return data.add_column(name, self._convert_target(y), "y")

    def _set_model(self, model: Model, column_names: list[str], has_names: bool) -> None:
        self._model = model
        self._column_names = column_names
        self.n_features_in_ = len(column_names)
        if has_names:
            self.feature_names_in_ = np.array(column_names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _set_model_from_file(self, model: Model, description: Report) -> None:
        self._set_target_attributes(description)
        features = description["features"]
        all_names = {*features, *filter(re.compile(r"x\d+").fullmatch, description["ignored"])}
        generated_names = generate_names(len(all_names))
        if all_names == set(generated_names):
            self._set_model(model, generated_names, has_names=False)
        else:
            self._set_model(model, features, has_names=features != [COMPLEX_COLUMN])

    def _get_model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit or load first.")
        return self._model

    def _open_features(self, X: Any) -> FileInput | MemoryInput:
        """Columns are matched by name where both X and the model have names, and otherwise by position."""
        self._get_model()
        data = open_input(X)
        has_names = hasattr(self, "feature_names_in_")
        if isinstance(data, FileInput) or (data.has_names and (has_names or {*self._column_names} <= {*data.names})):
            return data
        if len(data.names) != self.n_features_in_:
            raise ValueError(
                f"X has {len(data.names)} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        if data.has_names != has_names:
            emit_warning("only one of X and the training data has feature names, so columns are matched by position")
        data.names = self._column_names
        return data

    def _get_prediction_options(self) -> dict[str, Any]:
        """Returns the flags of `arrowfit predict` that come from parameters."""
        return {} if self.max_drift is None else {"max-drift": self.max_drift}

    def _predict_table(self, X: Any, options: Mapping[str, Any]) -> pa.Table:
        data = self._open_features(X)
        options = {**options, **self._get_prediction_options()}
        return self._model.predict_input(data, options, self._shows_progress())

    def _shows_progress(self) -> bool:
        return is_interactive() if self.verbose is None else bool(self.verbose)


def convert_numbers(values: Any, parameter: str) -> NDArray[np.float64]:
    """Returns values as a 1-D array of finite floats."""
    array = check_array(values, ensure_2d=False, dtype=np.float64, input_name=parameter)
    if parameter != "y" and array.ndim != 1:
        raise ValueError(f"{parameter} must be 1-D, but its shape is {array.shape}")
    return np.asarray(column_or_1d(array, warn=True))


def _get_series_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "target"


def _add_weights(data: FileInput | MemoryInput, sample_weight: Any) -> list[str]:
    """Adds sample_weight to data, and returns the flags that select it."""
    if sample_weight is None:
        return []
    if isinstance(sample_weight, str):
        return [f"--weight={sample_weight}"]
    if isinstance(data, FileInput):
        raise TypeError("sample_weight must be a column name when X is a path")
    weights = convert_numbers(sample_weight, "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero number")
    return [f"--weight={data.add_column('sample_weight', pa.array(weights), 'sample_weight')}"]


def _build_column_and_fit_flags(data: FileInput | MemoryInput, parameters: Mapping[str, Any]) -> list[str]:
    if isinstance(data, FileInput):
        return _flags.build_training_flags(parameters, [])
    declared = {
        name
        for parameter in ("categorical", "text", "ignore", "split_by_group", "split_by_time")
        for name in _flags.resolve_columns(parameters[parameter], data.names)
    }
    categories = [name for name in data.list_numeric_categories() if name not in declared]
    return [*_flags.build_training_flags(parameters, data.names), *_flags.build_list_flags("--categorical", categories)]


def _sample_rows(table: pa.Table) -> pa.Table:
    """Returns a copy of up to MAX_SAMPLE_ROWS rows, which does not share memory with the caller's data."""
    row_count = min(len(table), MAX_SAMPLE_ROWS, max(MIN_SAMPLE_ROWS, MAX_SAMPLE_CELLS // table.num_columns))
    indices = np.random.default_rng(0).choice(len(table), row_count, replace=False)
    return table.take(np.sort(indices))


def _find_source_indices(column: str, indices: Mapping[str, int]) -> list[int]:
    """Returns the features behind a model's column: itself, or the parts of RE:IM."""
    if column in indices:
        return [indices[column]]
    return [indices[part] for part in column.split(":") if part in indices]
