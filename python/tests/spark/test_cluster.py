"""Training and scoring on two executors."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PythonException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import functions as sf

from arrowfit_spark import (
    ArrowfitClassificationModel,
    ArrowfitClassifier,
    ArrowfitError,
    ArrowfitRegressionModel,
    ArrowfitRegressor,
)
from arrowfit_spark.programs import find_learner

FEATURES = ["x", "y.z"]
ONLY_FEATURES = "--features=x,y.z"
SPREAD = {"featureCols": FEATURES, "partitions": 2, "rounds": 2, "epochs": 2}


def saved(model, path):
    model.toFile(path)
    return path


@pytest.fixture(scope="module")
def large(spark, rings):
    """Four partitions: one for each label, and an empty one."""
    frame = spark.read.parquet(path := rings(120_000))
    parts = [frame.where(sf.col("label") == label) for label in (1, 4, 2, 3)]
    return path, parts[0].union(parts[1]).union(parts[2]).union(parts[3])


@pytest.fixture(scope="module")
def spread(large):
    return ArrowfitClassifier(**SPREAD).fit(large[1])


def test_sorted_and_empty_partitions_train_as_well_as_one_machine(large, spread, rings, arrowfit, tmp_path):
    test, single = rings(20_000, seed=1), tmp_path / "single.afm"
    arrowfit("train", large[0], "--target=label", ONLY_FEATURES, "--epochs=2", "-o", single)
    accuracy = arrowfit("evaluate", saved(spread, tmp_path / "spread.afm"), test)["accuracy"]
    assert (tmp_path / "spread.afm").read_bytes() != single.read_bytes()
    assert accuracy > max(0.97, arrowfit("evaluate", single, test)["accuracy"] - 0.005)
    assert spread.summary["total_rows"] == 120_000


def test_a_category_in_few_rows_is_known(spark, rings, arrowfit, tmp_path):
    frame = spark.read.parquet(rings(120_000)).withColumn("row", sf.monotonically_increasing_id())
    frame = frame.withColumn("shop", sf.format_string("shop %d", sf.least(sf.floor(sf.col("row") / 2), sf.lit(100))))
    params = {**SPREAD, "featureCols": [*FEATURES, "shop"], "rounds": 1, "epochs": 1}
    model = saved(ArrowfitClassifier(**params, preset="fast").fit(frame), tmp_path / "m.afm")
    pq.write_table(frame.where("row < 200").toArrow(), data := tmp_path / "rare.parquet")
    assert not arrowfit("predict", model, data, "-o", tmp_path / "out.parquet").get("gaps")
    with pytest.raises(TypeError, match="fast, default or best"):
        ArrowfitClassifier(preset="quick")


def test_a_task_that_fails_once_changes_nothing(large, spread, tmp_path):
    learner, marks = tmp_path / "arrowfit-learner-snp", shlex.quote(str(tmp_path))
    # The first launch is the driver's check, and the second the start. The third is in a round.
    learner.write_text(f"""#!/bin/sh
for launch in 1 2 3 4 5 6 7 8 9; do mkdir {marks}/$launch 2>/dev/null && break; done
[ $launch = 3 ] && exit 1
exec {shlex.quote(find_learner("snp", "", []))} "$@"
""")
    learner.chmod(0o755)

    def fail_once(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield batch
            if TaskContext.get().attemptNumber() == 0 and TaskContext.get().partitionId() == 0:
                raise OSError("this attempt fails after its first rows")

    plain = large[1].withColumnRenamed("y.z", "y")  # mapInArrow cannot take a dot
    flaky = plain.mapInArrow(fail_once, plain.schema).withColumnRenamed("y", "y.z")
    model = ArrowfitClassifier(**SPREAD, plugins=[str(learner)]).fit(flaky)
    assert (tmp_path / "9").is_dir()  # more than the check, the start, one pass of four turns, and a retry
    assert saved(model, tmp_path / "a.afm").read_bytes() == saved(spread, tmp_path / "b.afm").read_bytes()


def test_scores_equal_the_command_lines_and_other_columns_are_untouched(spark, large, spread, arrowfit, tmp_path):
    out = tmp_path / "scores.parquet"
    arrowfit("predict", saved(spread, tmp_path / "m.afm"), large[0], "--probabilities", "--keep=x", "-o", out)
    wanted = pq.read_table(out).sort_by("x")
    frame = large[1].withColumn("note", sf.create_map(sf.col("label"), sf.col("x"))).withMetadata("note", {"a": 1})
    scored = spread.transform(frame)
    assert scored.schema.fields[:-3] == frame.schema.fields
    got = scored.select("x", "prediction", sf.unwrap_udt("probability")["values"].alias("p"), frame.note[frame.label])
    got = got.toArrow().sort_by("x")
    assert got[3].to_pylist() == wanted["x"].to_pylist()
    assert got["prediction"].to_pylist() == wanted["prediction"].to_pylist()
    by_label = [np.zeros(len(wanted)), *(wanted[f"probability_{label}"].to_numpy() for label in (1, 2, 3))]
    assert np.array_equal(np.array(got["p"].to_pylist()), np.column_stack(by_label))


def test_large_labels_keep_their_index_when_a_class_is_absent(spark, rings):
    frame = spark.read.parquet(rings(3000)).select("x", "`y.z`", (sf.col("label") * 500).cast("double").alias("label"))
    model = ArrowfitClassifier(partitions=1).fit(frame.where("label != 1000"))
    scored = model.transform(frame).select("prediction", sf.unwrap_udt("probability")["values"].alias("p")).toArrow()
    probability = scored["p"].combine_chunks().flatten().to_numpy().reshape(3000, 1501)
    assert np.allclose(probability[:, 500] + probability[:, 1500], 1)
    assert np.array_equal(probability.argmax(axis=1), scored["prediction"].to_numpy())


def test_small_data_gives_the_command_lines_model(spark, rings, arrowfit, tmp_path):
    data, single = rings(2000), tmp_path / "single.afm"
    arrowfit(
        "train", data, "--target=size", "--weight=label", "--seed=7", "--preset=fast", "--set=units=16", "-o", single
    )
    regressor = ArrowfitRegressor(labelCol="size", weightCol="label", seed=7, preset="fast", options={"units": 16})
    frame = spark.read.parquet(data)
    model = regressor.fit(frame)
    assert saved(model, tmp_path / "spark.afm").read_bytes() == single.read_bytes()
    arrowfit("predict", single, data, "-o", tmp_path / "out.parquet")
    predicted = ArrowfitRegressionModel.fromFile(single).transform(frame).toArrow()["prediction"]
    assert predicted.to_pylist() == pq.read_table(tmp_path / "out.parquet")["prediction"].to_pylist()
    with pytest.raises(ArrowfitError, match="trained to regress"):
        ArrowfitClassificationModel.fromFile(single)


def test_pipeline_under_cross_validator_saves_and_loads(spark, rings, tmp_path):
    frame = spark.read.parquet(rings(2000)).select("x", sf.col("`y.z`").alias("y"), (sf.col("size") > 1.4).alias("far"))
    frame = frame.withColumn("label", sf.col("far").cast("double"))
    classifier = ArrowfitClassifier(partitions=1, options={"decay": 0.1})
    pipeline = Pipeline(stages=[VectorAssembler(inputCols=["x", "y"], outputCol="features"), classifier])
    grid = [{classifier.options: {"units": 1, "rate": 1e-9, "readout_rate": 1e-9}}, {classifier.epochs: 30}]
    evaluator = BinaryClassificationEvaluator()
    tuned = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, parallelism=2)
    tuned = tuned.fit(frame)
    assert tuned.avgMetrics[1] > 0.99 > tuned.avgMetrics[0]
    tuned.bestModel.save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    best = loaded.stages[1]
    assert best.summary == tuned.bestModel.stages[1].summary
    assert (best.summary["features"], best.getOrDefault("epochs")) == (["features"], 30)
    assert MulticlassClassificationEvaluator(metricName="logLoss").evaluate(loaded.transform(frame)) < 0.2
    classifier.save(str(tmp_path / "estimator"))
    assert ArrowfitClassifier.load(str(tmp_path / "estimator")).getOrDefault("options") == {"decay": "0.1"}


def test_a_learner_that_cannot_be_averaged_is_refused_but_scores(spark, rings, arrowfit, tmp_path):
    plugin, model = tmp_path / "plugins" / "arrowfit-learner-mlp", tmp_path / "mlp.afm"
    source = Path(__file__).parents[3] / "examples" / "mlp"
    subprocess.run(["go", "build", "-o", plugin, "."], cwd=source, check=True, env={**os.environ, "GOWORK": "off"})
    frame = spark.read.parquet(rings(2000)).select("x", "`y.z`", sf.format_string("ring %d", "label").alias("label"))
    unreadable = frame.withColumn("x", sf.raise_error("the data was read").cast("double"))
    with pytest.raises(ArrowfitError, match="mlp.*can be averaged"):
        ArrowfitClassifier(learner="mlp", plugins=[str(plugin.parent)]).fit(unreadable)
    pq.write_table(frame.toArrow(), data := tmp_path / "data.parquet")
    arrowfit("train", data, "--target=label", "--learner", plugin, "-o", model)
    arrowfit("predict", model, data, "--learner", plugin, "-o", tmp_path / "out.parquet")
    scorer = ArrowfitClassificationModel.fromFile(model, plugins=[str(plugin.parent)])
    wanted = pq.read_table(tmp_path / "out.parquet")["prediction"]
    assert scorer.transform(frame).select("prediction").toArrow()[0].to_pylist() == wanted.to_pylist()


def test_faults_in_the_data_reach_the_user(spark, rings, spread):
    frame = spark.read.parquet(rings(100))
    with pytest.raises(ArrowfitError, match="no rows"):
        ArrowfitClassifier().fit(frame.where("x > 99"))
    with pytest.raises(PythonException, match="is negative"):
        ArrowfitClassifier(weightCol="x").fit(frame)
    with pytest.raises(PythonException, match='column "x".* is not a number'):
        spread.transform(frame.withColumn("x", sf.lit("text"))).collect()
    with pytest.raises(ValueError, match="already has a column 'prediction'"):
        spread.transform(frame.withColumn("prediction", sf.lit(1)))
