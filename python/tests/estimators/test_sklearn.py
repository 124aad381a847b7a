"""Compatibility with scikit-learn."""

import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from arrowfit import ArrowfitClassifier, ArrowfitRegressor

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Repeating a row changes the minibatches; weighting it does not.",
}

pytestmark = pytest.mark.filterwarnings("ignore::arrowfit.ArrowfitWarning")


@parametrize_with_checks(
    [ArrowfitClassifier(preset="fast", n_jobs=1), ArrowfitRegressor(preset="fast", n_jobs=1)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
    xfail_strict=True,
)
def test_estimator_check(estimator, check):
    check(estimator)


def test_parallel_grid_search_over_pipeline(frame, labels):
    pipeline = make_pipeline(StandardScaler(), ArrowfitClassifier(preset="fast"))
    grid = {"arrowfitclassifier__random_state": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, scoring="roc_auc", error_score="raise")
    search.fit(frame[["signal", "count"]], labels)
    assert search.best_score_ > 0.95
    assert search.score(frame[["signal", "count"]], labels) > 0.95
