"""Times arrowfit's Spark estimator on one warm cluster: cluster.py [SECTION...]. Needs arrowfit_spark on the path."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyspark
from arrowfit_spark import ArrowfitClassifier
from pyspark.ml import Estimator, Pipeline
from pyspark.ml.classification import MultilayerPerceptronClassifier
from pyspark.ml.feature import StandardScaler, StringIndexer, VectorAssembler
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

import tables
from measure import MODEL, accuracy, heading, output, row, run_sections, seconds, training

EXECUTORS, PARTITIONS = 2, 4
# MLlib's hidden units, and its default number of iterations.
HIDDEN, ITERATIONS = 64, 100
# The share of each table on which MLlib is raced.
SHARE = float(os.environ.get("SHARE", "1"))


@contextmanager
def cluster() -> Iterator[SparkSession]:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    spark = (
        SparkSession.builder.master(f"local-cluster[{EXECUTORS},1,3072]")
        .config("spark.executor.memory", "3g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .getOrCreate()
    )
    work = Path(os.environ.get("SPARK_HOME", Path(pyspark.__file__).parent), "work", spark.sparkContext.applicationId)
    try:
        yield spark
    finally:
        spark.stop()
        shutil.rmtree(work, ignore_errors=True)


def cached(frame: DataFrame) -> DataFrame:
    frame.cache().count()
    return frame


def timed_fit(estimator: Estimator[Any], train: DataFrame) -> tuple[Any, float]:
    began = time.perf_counter()
    return estimator.fit(train), time.perf_counter() - began


def percent_right(scored: DataFrame, label: str) -> float:
    [[share]] = scored.select(sf.avg((sf.col("prediction") == sf.col(label)).cast("double"))).collect()
    return 100 * float(share)


def one_machine() -> None:
    heading("Against one machine", "Table", "Learner", "One machine %", "s", "Spark %", "s", "Sorted by label %")
    with cluster() as spark:
        for task in [tables.tall(), tables.multi()]:
            frame = spark.read.parquet(str(task.train))
            inputs = [
                cached(frame.repartition(PARTITIONS)),
                cached(frame.repartitionByRange(PARTITIONS, "label").sortWithinPartitions("label")),
            ]
            ArrowfitClassifier(partitions=PARTITIONS).fit(inputs[0].sample(0.1))  # starts workers and compiles code
            for learner in ["snp", "mvn", "bcmvn"]:
                output(command := training(task.train, "--learner", learner))
                figures = [accuracy(task.test), seconds(command)]
                for rows in inputs:
                    model, took = timed_fit(ArrowfitClassifier(learner=learner, partitions=PARTITIONS), rows)
                    model.toFile(str(MODEL))
                    figures += [accuracy(task.test), took]
                row(task.name, f"`{learner}`", *figures[:-1])
            spark.catalog.clearCache()


def mllib() -> None:
    """Both start from cached rows. MLlib's are standardised before its clock starts."""
    heading("Against MLlib", "Table", "Rows", "`rounds`", "arrowfit %", "s", "MLlib %", "s", "Speed-up")
    with cluster() as spark:
        for task in [tables.tall(), tables.multi()]:
            train = cached(spark.read.parquet(str(task.train)).sample(SHARE, seed=1).repartition(EXECUTORS))
            test = spark.read.parquet(str(task.test))
            classifier = ArrowfitClassifier(partitions=PARTITIONS)
            classifier.fit(train)  # starts workers and compiles code
            fits = {rounds: timed_fit(classifier.setParams(rounds=rounds), train) for rounds in [4, 1]}

            features = [name for name in train.columns if name != "label"]
            preparation = Pipeline(
                stages=[
                    StringIndexer(inputCol="label", outputCol="class"),
                    VectorAssembler(inputCols=features, outputCol="raw"),
                    StandardScaler(inputCol="raw", outputCol="features", withMean=True),
                ]
            ).fit(train)
            scaled = cached(preparation.transform(train).select("features", "class"))
            layers = [len(features), HIDDEN, scaled.select("class").distinct().count()]
            perceptron = MultilayerPerceptronClassifier(labelCol="class", layers=layers, maxIter=2, seed=1)
            perceptron.fit(scaled)
            peer, theirs = timed_fit(perceptron.setMaxIter(ITERATIONS), scaled)
            reached = percent_right(peer.transform(preparation.transform(test)), "class")
            for rounds, (model, ours) in fits.items():
                score = percent_right(model.transform(test), "label")
                row(task.name, f"{train.count():,}", rounds, score, ours, reached, theirs, f"{theirs / ours:.1f}x")
            spark.catalog.clearCache()


if __name__ == "__main__":
    run_sections([one_machine, mllib])
