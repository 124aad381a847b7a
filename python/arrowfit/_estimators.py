"""The scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from arrowfit._base import ArrowfitEstimator, Columns, convert_numbers
from arrowfit._child import Report
from arrowfit._labels import convert_labels, match_classes, parse_classes


class ArrowfitClassifier(ClassifierMixin, ArrowfitEstimator):  # type: ignore[misc]
    """Predicts a class.

    X is a pandas, polars or pyarrow table, a NumPy array, an object with __arrow_c_stream__, or a path.
    The parameters are the flags of `arrowfit train`, and None selects arrowfit's default. See docs/python.md.
    """

    _task = "classify"
    classes_: NDArray[Any]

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
        balance: bool = False,
        positive: object = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(
            preset=preset,
            learner=learner,
            options=options,
            epochs=epochs,
            metric=metric,
            validation_fraction=validation_fraction,
            patience=patience,
            split_by_time=split_by_time,
            split_by_group=split_by_group,
            categorical=categorical,
            text=text,
            ignore=ignore,
            complex=complex,
            na_values=na_values,
            max_drift=max_drift,
            memory=memory,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.balance = balance
        self.positive = positive
        self.threshold = threshold

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns the class of each row, by threshold if that is set and otherwise by the model's decision rule."""
        predictions = self._predict_classes(X).column("prediction")
        return np.array(predictions.to_numpy(), dtype=self.classes_.dtype)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns the probability of each class, in the order of classes_."""
        table = self._predict_classes(X)
        probabilities = np.zeros((len(table), len(self.classes_)))
        for index, column in zip(self._class_indices, table.columns[1:], strict=True):
            probabilities[:, index] = column.to_numpy()
        # The model's float32 values sum to 1 only within float32 precision.
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def _predict_classes(self, X: Any) -> pa.Table:
        return self._predict_table(X, {"probabilities": True})

    def _get_prediction_options(self) -> dict[str, Any]:
        if self.threshold is None:
            return super()._get_prediction_options()
        if not 0 < self.threshold <= 1:
            raise ValueError(f"threshold must be above 0 and at most 1, but it is {self.threshold}")
        return {**super()._get_prediction_options(), "threshold": float(self.threshold)}

    def _convert_target(self, y: Any) -> pa.Array:
        return convert_labels(y)

    def _set_target_attributes(self, description: Report, labels: pa.Array | None = None, y: Any = None) -> None:
        if labels is None:
            model_classes = parse_classes(description["classes"], description["recipe"]["target"]["type"])
            classes = np.sort(model_classes)
        else:
            model_classes = parse_classes(description["classes"], str(labels.type))
            classes = np.sort(labels.unique().to_numpy(zero_copy_only=False))
        self._class_indices = match_classes(model_classes, classes)
        self.classes_ = classes.astype(y.dtype) if isinstance(y, np.ndarray) else classes


class ArrowfitRegressor(RegressorMixin, ArrowfitEstimator):  # type: ignore[misc]
    """Predicts a number.

    X is a pandas, polars or pyarrow table, a NumPy array, an object with __arrow_c_stream__, or a path.
    The parameters are the flags of `arrowfit train`, and None selects arrowfit's default. See docs/python.md.
    """

    _task = "regress"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Returns the prediction for each row."""
        return np.array(self._predict_table(X, {}).column("prediction").to_numpy(), dtype=np.float64)

    def predict_interval(self, X: Any, interval: float = 0.9) -> NDArray[np.float64]:
        """Returns a lower and an upper bound for each row. interval is the fraction of true values that they cover."""
        if not 0 < interval < 1:
            raise ValueError(f"interval must be above 0 and below 1, but it is {interval}")
        table = self._predict_table(X, {"interval": float(interval)})
        bounds = [table.column(name).to_numpy() for name in ("prediction_lower", "prediction_upper")]
        return np.stack(bounds, axis=1, dtype=np.float64)

    def _convert_target(self, y: Any) -> pa.Array:
        return pa.array(convert_numbers(y, "y"))
