"""One cluster of two executor processes on loopback. ARROWFIT_BIN names the folder of the programs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

from arrowfit_spark.programs import find_arrowfit


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_DIRS=str(scratch))
    os.chdir(scratch)  # the executors must get the package from Spark, not from this folder
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.extraJavaOptions", quick_start)
        .config("spark.executor.extraJavaOptions", quick_start)
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.locality.wait", "0")
        .config("spark.task.maxFailures", "2")
        .getOrCreate()
    )
    work = Path(os.environ.get("SPARK_HOME", Path(pyspark.__file__).parent), "work", session.sparkContext.applicationId)
    yield session
    session.stop()
    shutil.rmtree(work, ignore_errors=True)


@pytest.fixture(scope="session")
def arrowfit():
    """Runs the command line, and returns its JSON."""
    program = find_arrowfit("")
    return lambda *arguments: json.loads(subprocess.check_output([program, *map(str, arguments), "--json"]))


@pytest.fixture(scope="session")
def rings(tmp_path_factory):
    """Writes seeded rows that no linear model can classify, sorted by label, and returns their path."""

    def write(rows, seed=0):
        x, y = np.random.default_rng(seed).normal(size=(2, rows))
        size = x * x + y * y
        table = pa.table({"x": x, "y.z": y, "label": np.digitize(size, [0.8, 2.2]) + 1, "size": size})
        path = tmp_path_factory.mktemp("rings") / "rings.parquet"
        pq.write_table(table.sort_by("label"), path)
        return str(path)

    return write
