"""A threshold that is saved in a model file decides Spark's predictions."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arrowfit_spark import ArrowfitClassificationModel


def test_saved_threshold_is_applied(spark, arrowfit, tmp_path):
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, 2000)
    data_path = tmp_path / "data.parquet"
    model_path = tmp_path / "model.afm"
    pq.write_table(pa.table({"x": x, "label": (random.random(2000) < 0.1 + 0.1 * x).astype(int)}), data_path)
    summary = arrowfit("train", data_path, "--target=label", "--metric=f1", "--set=form=neuron", "-o", model_path)
    scored = ArrowfitClassificationModel.fromFile(model_path).transform(spark.read.parquet(str(data_path))).collect()
    predicted = np.array([row.prediction == 1 for row in scored])
    probabilities = np.array([row.probability[1] for row in scored])
    assert predicted.any()
    assert probabilities.max() < 0.5
    assert np.array_equal(predicted, probabilities >= np.float32(summary["threshold"]))
