"""The pipes, without Spark."""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowfit._child import Child
from arrowfit_spark import ArrowfitClassifier, ArrowfitError
from arrowfit_spark.programs import find_arrowfit

BATCH = pa.record_batch({"label": list(range(2)) * 50_000})
SURVEY = ["shard", "survey", "-", "--target"]


def faulty(script):
    prelude = "import json, sys, pyarrow as pa\nrows = pa.ipc.open_stream(sys.stdin.buffer).read_all()\n"
    return Child([sys.executable, "-c", prelude + script])


def test_a_failure_brings_its_message_even_with_rows_still_to_send():
    with (
        Child([find_arrowfit(""), *SURVEY, "absent"]) as child,
        pytest.raises(ArrowfitError, match='no column "absent"'),
    ):
        child.finish([BATCH] * 100)


def test_an_error_in_the_input_is_not_taken_for_its_end():
    def batches():
        yield BATCH
        raise OSError("the input broke")

    with pytest.raises(OSError, match="the input broke"), Child([find_arrowfit(""), *SURVEY, "label"]) as child:
        child.finish(batches())


def test_rows_lost_on_the_way_in_are_noticed():
    script = "print(json.dumps({'rows': len(rows) - 1}))"
    with faulty(script) as child, pytest.raises(ArrowfitError, match="read 99999 rows where 100000"):
        child.finish([BATCH])


def test_rows_lost_on_the_way_out_are_noticed():
    script = "with pa.ipc.new_stream(sys.stdout.buffer, rows.schema) as out: out.write_table(rows[1:])\n"
    script += "print(json.dumps({'rows': len(rows)}), file=sys.stderr)"
    with faulty(script) as child, pytest.raises(ArrowfitError, match="gave back 99999 rows where 100000"):
        list(child.exchange([BATCH]))


def test_scoring_far_more_than_the_pipes_hold(arrowfit, rings, tmp_path):
    data, model = rings(500), tmp_path / "m.afm"
    arrowfit("train", data, "--target=label", "-o", model)
    predict = [find_arrowfit(""), "predict", str(model), "-", "-o", "-", "--probabilities", "--json"]
    with Child(predict) as child:
        assert sum(map(len, child.exchange(pq.read_table(data).to_batches() * 1000))) == 500_000


def test_bad_params_are_refused():
    with pytest.raises(TypeError, match="no Param 'labelcol'"):
        ArrowfitClassifier(labelcol="y")
    with pytest.raises(TypeError, match="from 1 to 200"):
        ArrowfitClassifier(rounds=0)
