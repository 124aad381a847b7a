"""Print expected.json: seeded predictions, and scikit-learn's figures for them."""

import json

import numpy as np
from sklearn import dummy, metrics


def compute_baselines(truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> list[float]:
    """Return the metrics of scikit-learn's constant estimators, in the order of model.ListMetrics."""
    rows = np.zeros((len(truth), 1))
    by = {"sample_weight": weights}
    prior = dummy.DummyClassifier(strategy="prior").fit(rows, truth, **by)
    mean = dummy.DummyRegressor(strategy="mean").fit(rows, values, **by).predict(rows)
    median = dummy.DummyRegressor(strategy="median").fit(rows, values, **by).predict(rows)
    return [
        metrics.log_loss(truth, prior.predict_proba(rows), **by),
        metrics.accuracy_score(truth, prior.predict(rows), **by),
        metrics.balanced_accuracy_score(truth, prior.predict(rows), **by),
        metrics.f1_score(truth == 1, np.ones(len(truth), bool), **by),
        metrics.roc_auc_score(truth == 1, rows[:, 0], **by),
        metrics.average_precision_score(truth == 1, rows[:, 0], **by),
        metrics.root_mean_squared_error(values, mean, **by),
        metrics.mean_absolute_error(values, median, **by),
        metrics.r2_score(values, mean, **by),
    ]


random = np.random.default_rng(1)
cases = []
for classes, weighted in ((2, False), (2, True), (4, False), (4, True)):
    truth = random.integers(0, classes, 40)
    shares = random.integers(1, 6, (40, classes)) + 3 * np.eye(classes)[truth]  # small whole numbers give ties
    probabilities = shares / shares.sum(1, keepdims=True)
    predicted = probabilities.argmax(1)
    weights = random.integers(0, 5, 40) / 2 if weighted else None
    values = random.normal(1e6, 3, 40).round(2)
    guesses = (values + random.normal(0.5, 1, 40)).round(2)
    by = {"sample_weight": weights}
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, predicted, **by)
    cases.append(
        {
            "predictions": {
                "Classes": truth,
                "Predicted": predicted,
                "Probabilities": probabilities.T,
                "Weights": weights,
                "Targets": values,
                "Values": guesses,
            },
            "figures": {
                "accuracy": [metrics.accuracy_score(truth, predicted, **by)],
                "balanced_accuracy": [metrics.balanced_accuracy_score(truth, predicted, **by)],
                "log_loss": [metrics.log_loss(truth, probabilities, **by)],
                "roc_auc": [metrics.roc_auc_score(truth == 1, probabilities[:, 1], **by)],
                "pr_auc": [metrics.average_precision_score(truth == 1, probabilities[:, 1], **by)],
                "macro_f1": [metrics.f1_score(truth, predicted, average="macro", **by)],
                "baseline": compute_baselines(truth, values, weights),
                "precision": precision,
                "recall": recall,
                "f1": f1,
                "confusion": metrics.confusion_matrix(truth, predicted, **by).ravel(),
                "rmse": [metrics.root_mean_squared_error(values, guesses, **by)],
                "mae": [metrics.mean_absolute_error(values, guesses, **by)],
                "r2": [metrics.r2_score(values, guesses, **by)],
            },
        }
    )
print(json.dumps(cases, default=np.ndarray.tolist))
