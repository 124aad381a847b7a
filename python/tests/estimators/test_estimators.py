"""Inputs, outputs and model files."""

import json
import pickle
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrowfit import ArrowfitClassifier, ArrowfitError, ArrowfitRegressor, ArrowfitWarning, _logs
from arrowfit._executables import build_command


def run_command(*arguments):
    return json.loads(subprocess.check_output(build_command(*map(str, arguments))))


def convert_to_table(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def convert_to_stream(frame):
    return convert_to_table(frame).to_reader(100)


def convert_to_polars(frame):
    return pl.from_pandas(frame.astype({"store": int}))


def convert_to_string_views(frame):
    return pa.table(convert_to_polars(frame))


@pytest.mark.parametrize("convert", [convert_to_table, convert_to_stream, convert_to_polars, convert_to_string_views])
def test_table_types_give_identical_results(convert, classifier, frame, labels):
    other = ArrowfitClassifier(preset="fast", categorical="store").fit(convert(frame), labels.to_numpy())
    assert_array_equal(other.predict_proba(convert(frame)), classifier.predict_proba(frame))
    assert list(other.feature_names_in_) == list(frame.columns)
    assert other.feature_importances_.argmax() == 0


def test_results_do_not_depend_on_row_count(classifier, frame):
    expected = classifier.predict_proba(frame)
    for index in range(12):
        assert_array_equal(classifier.predict_proba(frame.iloc[[index]]), expected[[index]])
    large = pd.concat([frame] * 30)
    assert_array_equal(classifier.predict_proba(large), np.tile(expected, (30, 1)))
    assert_array_equal(classifier.predict(large), np.tile(classifier.predict(frame), 30))


@pytest.mark.parametrize("row_count", [1, 50])
def test_all_nan_column_is_missing_whatever_its_type(row_count, classifier, frame):
    rows = frame[:row_count]
    expected = classifier.predict_proba(rows.assign(city=None, is_member=None, signal=None))
    assert_array_equal(classifier.predict_proba(rows.assign(city=np.nan, is_member=np.nan, signal=np.nan)), expected)


def test_columns_are_matched_by_name(classifier, frame):
    assert_array_equal(classifier.predict(frame.iloc[:, ::-1].assign(extra=1)), classifier.predict(frame))
    with pytest.raises(ArrowfitError, match="signal"):
        classifier.predict(frame.drop(columns="signal"))


def test_paths_and_model_files_match_command_line(classifier, frame, labels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.assign(churned=labels).to_parquet("data.parquet")
    expected = classifier.predict_proba(frame)
    from_path = ArrowfitClassifier(preset="fast", categorical=["store"]).fit("data.parquet", "churned")
    assert_array_equal(from_path.predict_proba(tmp_path / "data.parquet"), expected)
    assert from_path.feature_importances_.argmax() == 0

    classifier.save("saved.afm")
    run_command("predict", "saved.afm", "data.parquet", "--probabilities", "-o", "scores.parquet")
    assert_allclose(pq.read_table("scores.parquet")["probability_yes"], expected[:, 1], rtol=1e-6)

    run_command("train", "data.parquet", "--target=churned", "--preset=fast", "--categorical=store", "-o", "cli.afm")
    loaded = ArrowfitClassifier.load("cli.afm")
    assert_array_equal(loaded.predict_proba(frame), expected)
    assert list(loaded.classes_) == ["no", "yes"]
    assert loaded.evaluate(frame, labels)["accuracy"] == pytest.approx(classifier.score(frame, labels))
    assert not hasattr(loaded, "feature_importances_")
    with pytest.raises(ValueError, match="ArrowfitRegressor cannot load"):
        ArrowfitRegressor.load("cli.afm")


@pytest.mark.parametrize(
    "classes", [[False, True], [-1.0, 1e6], [2, 10], ["10", "9"], ["01", "1"], ["NA", "true"], ["z", "é"]], ids=str
)
def test_labels_keep_value_and_order(classes, frame, tmp_path):
    X = frame[["signal"]].assign(constant=1.0).to_numpy()
    y = np.array(classes)[(X[:, 0] > 0).astype(int)]
    fitted = ArrowfitClassifier(preset="fast").fit(X, y)
    fitted.save(tmp_path / "model.afm")
    for estimator in (fitted, ArrowfitClassifier.load(tmp_path / "model.afm")):
        assert estimator.classes_.tolist() == classes
        assert estimator.predict([[-2, 1], [2, 1]]).tolist() == classes
        assert estimator.predict_proba([[-2, 1], [2, 1]]).argmax(axis=1).tolist() == [0, 1]


def test_zero_weight_excludes_class(frame):
    y = np.digitize(frame["signal"], [-0.5, 0.5])
    fitted = ArrowfitClassifier(preset="fast").fit(frame, y, sample_weight=y != 1)
    assert fitted.predict_proba(frame)[:, 1].max() < 0.1
    assert_array_equal(fitted.predict(frame)[y != 1], y[y != 1])
    assert fitted.feature_importances_.argmax() == 0


def test_metric_and_threshold(frame, labels):
    fitted = ArrowfitClassifier(preset="fast", metric="f1", positive="no", split_by_group="count").fit(frame, labels)
    assert (fitted.summary_["metric"], fitted.summary_["positive"]) == ("f1", "no")
    assert "count" not in fitted.summary_["features"]
    fitted.set_params(threshold=0.99)
    assert_array_equal(fitted.predict(frame) == "no", fitted.predict_proba(frame)[:, 0] >= 0.99)


def test_intervals_and_explanations(frame):
    y = 3 * frame["signal"] + np.random.default_rng(1).normal(size=len(frame))
    regressor = ArrowfitRegressor(preset="fast").fit(frame[:400], y[:400])
    lower, upper = regressor.predict_interval(frame[400:], 0.8).T
    assert 0.68 < np.mean((lower <= y[400:]) & (y[400:] <= upper)) < 0.92
    extreme = frame[frame["signal"] > 2]
    explanation = regressor.explain(extreme, 2)
    assert explanation.index.equals(extreme.index)
    assert set(explanation["reason_1"]) == {"signal"}
    assert (explanation["contribution_1"] > 3).all()
    assert isinstance(regressor.explain(convert_to_polars(extreme)), pl.DataFrame)


def test_complex_array_is_one_sequence_column():
    generator = np.random.default_rng(0)
    y = generator.integers(0, 2, 400)
    X = np.exp(1j * (np.outer(2 * y - 1, np.arange(16)) + generator.uniform(0, 6.28, (400, 1)))).astype(np.complex64)
    fitted = ArrowfitClassifier(learner="mvn", preset="fast").fit(X[:300], y[:300])
    assert fitted.summary_["features"] == ["samples"]
    assert fitted.score(X[300:], y[300:]) > 0.9


def test_joined_complex_columns_share_importance(frame):
    X = pd.DataFrame({"i": frame["signal"], "q": frame["signal"].to_numpy()[::-1], "count": frame["count"]})
    importances = ArrowfitRegressor(preset="fast", complex="i:q").fit(X, X["i"] + X["q"]).feature_importances_
    assert importances[0] == importances[1] > 0.4


def test_na_values_are_missing(frame, labels):
    fitted = ArrowfitClassifier(preset="fast", na_values=["Oslo", "a,b"]).fit(frame, labels)
    results = [fitted.predict_proba(frame[:1].assign(city=city)) for city in (None, "Oslo", "a,b")]
    assert_array_equal(results[1:], [results[0]] * 2)


def test_pickle_has_importances_and_no_training_rows(frame, labels):
    secret = "x" * 200
    fitted = ArrowfitClassifier(preset="fast", ignore="secret").fit(frame.assign(secret=secret), labels)
    content = pickle.dumps(fitted)
    assert secret.encode() not in content
    restored = pickle.loads(content)
    assert_array_equal(restored.predict_proba(frame), fitted.predict_proba(frame))
    assert restored.feature_importances_[0] > 0.8


def test_errors_name_parameters(frame, labels):
    with pytest.raises(ArrowfitError, match="^[^-]*preset[^-]*$"):
        ArrowfitClassifier(preset="slow").fit(frame, labels)
    with pytest.raises(ArrowfitError, match='^memory "1"[^-]*$'):
        ArrowfitClassifier(memory=1).fit(frame, labels)
    for y in (labels[:-1], np.tile(labels, 2)):
        with pytest.raises(ValueError, match="inconsistent numbers of samples"):
            ArrowfitClassifier(preset="fast").fit(convert_to_stream(frame), y)


def test_drift_is_a_warning_or_an_error(classifier, frame):
    shifted = frame.assign(signal=frame["signal"] + 5)
    copy = pickle.loads(pickle.dumps(classifier))
    for X in (shifted, convert_to_stream(shifted)):
        with pytest.warns(ArrowfitWarning, match='drift in column "signal"') as caught:
            copy.predict(X)
        assert caught[0].filename == __file__
    with pytest.raises(ArrowfitError, match="max_drift"):
        copy.set_params(max_drift=0.25).predict(shifted)


def test_progress_is_shown_only_when_enabled(frame, labels, capsys, monkeypatch):
    monkeypatch.setattr(_logs, "PROGRESS_DELAY_SECONDS", 0)
    ArrowfitClassifier(preset="fast").fit(frame, labels)
    assert capsys.readouterr().err == ""
    ArrowfitClassifier(preset="fast", verbose=True).fit(frame, labels)
    assert "\rarrowfit: " in capsys.readouterr().err
