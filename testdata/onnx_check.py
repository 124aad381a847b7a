"""Checks exported models against arrowfit's own predictions.

`tables DIR` and `encoder-tables DIR` write DIR/train.parquet and DIR/fresh.parquet. `check DIR` runs
each DIR/NAME.onnx on the fresh rows and compares it with DIR/NAME.parquet. That holds the output
of predict, or of transform if the graph's only output is `inputs`.
"""

import json
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq

TOLERANCE = 1e-4
PIXELS = 784


def make_table(rows, fresh):
    rng = np.random.default_rng(rows)

    def normal(*shape):
        return rng.normal(size=(rows, *shape))

    def spoil(values):
        """Plants missing and wild values: the wildest in fresh rows only."""
        odd = [np.nan, 1e6] + fresh * [
            np.inf,
            -np.inf,
            -1e308,
            1e200,
            1e-320,
            9,
            -40,
            0,
        ]
        values = values.copy()
        values.flat[rng.choice(values.size, len(odd), replace=False)] = odd
        return values

    def gaps(values, kind=None):
        return pa.array(values, kind, mask=rng.random(rows) < 0.05)

    def struct(names, values):
        return pa.StructArray.from_arrays(list(values.reshape(-1, len(names)).T), names)

    def lists(values):
        return pa.FixedSizeListArray.from_arrays(values, len(values) // rows)

    x, narrow, z, w = normal(), normal(), normal(2), normal(4)
    city = rng.choice(["Oslo", "東京", "a b", ""] + fresh * ["Lima"], rows)
    signal = x + narrow + z[:, 1] + w[:, 2] + (city == "Oslo")
    level = np.digitize(signal, [-0.6, 1.0])
    columns = {
        "z": struct(["re", "im"], spoil(z)),
        "x": gaps(spoil(x)),
        "city": gaps(city),
        "w": struct(["x1", "x2", "x3", "x4"], spoil(w)),
        "narrow": 1e9 + 0.01 * narrow,
        "long tail": np.exp(2 * normal()),
        "flag": gaps(normal() > 0),
        "day": gaps(rng.integers(19000, 20000, rows).astype("int32"), pa.date32()),
        "moment": gaps(rng.integers(1.6e12, 1.7e12, rows), pa.timestamp("ms")),
        "vector": lists(pa.array(spoil(normal(3)).ravel())),
        "taps": lists(struct(["real", "imag"], spoil(normal(3, 2)))),
        "i": spoil(normal()),
        "q": 3 + normal(),
        "is": lists(pa.array(normal(2).ravel())),
        "qs": lists(pa.array(5 * normal(2).ravel())),
        "prediction": normal(),
        "scores": rng.choice(["u", "v"], rows),
        "scores_": normal(),
        "features": rng.integers(0, 9, rows),
        "arrowfit/Concat1": normal(),
        "text": np.array(["low", "mid", "高"])[level],
        "whole": np.array([-7, 2, 2**60 + 1])[level],
        "unsigned": np.array([0, 5, 2**64 - 1], "uint64")[level],
        "fraction": np.array([-0.5, 0.1, 2.0])[level],
        "truth": signal > 0,
        "amount": 500 + 20 * signal,
    }
    columns.update({f"pixel{i}": normal() + x * (i % 7 == 0) for i in range(PIXELS)})
    return pa.table(columns)


def make_encoder_table(row_count: int, is_fresh: bool) -> pa.Table:
    """Returns a column for each encoder. Fresh rows add missing, unseen and malformed values."""
    rng = np.random.default_rng(row_count)

    def add_edge_cases(values: np.ndarray | list, edge_cases: list) -> list:
        return [*edge_cases, *values[len(edge_cases) :]] if is_fresh else list(values)

    def format_time(seconds: float, index: int) -> str:
        time = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=[0, 330, -210, -30][index % 4])))
        formats = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ"]
        return [*map(time.strftime, formats), time.isoformat(" ", "seconds")][index % 5]

    codes = rng.integers(150, size=row_count)
    signal = np.random.default_rng(0).normal(size=150)[codes] + rng.normal(0, 0.3, row_count)
    seconds = rng.uniform(1.5e9, 1.7e9, row_count)
    # Before 1970, far ahead, the last day of a leap year, and either side of a change to daylight saving time.
    edge_seconds = [-3e9, -0.5, 0, 4.2e9, 1.7e10, 9e10, 1609416000, 2240568000, 1615705199, 1615705200, 951782400]
    if is_fresh:
        seconds = np.where(rng.random(row_count) < 0.5, seconds, rng.uniform(-4e9, 3e10, row_count))
    milliseconds = np.array(add_edge_cases(seconds, edge_seconds)) * 1000
    times = pa.array(milliseconds.astype("int64"), mask=rng.random(row_count) < 0.02)
    number_strings = ["", "n/a", " 7 ", "\u00a07\t", "-.5", "+3.", "1E1", "1e999", "0x10", "inf", "1 2", "--1", "-9999"]
    time_strings = [
        "",
        "soon",
        "2021-02-29",
        "2020-02-29",
        " 2020-03-01 ",
        "2020-13-01",
        "2020-01-01 7:05",
        "1066-10-14",
    ]
    return pa.table(
        {
            "skewed": add_edge_cases(np.exp(2 * rng.normal(size=row_count)), [np.nan, np.inf, -1e308, 1e308, 0, -9999]),
            "few": add_edge_cases(rng.integers(3, size=row_count).astype(float), [-1, 0.5, 2, 3]),
            "flag": pa.array(np.ones(row_count), mask=rng.random(row_count) < 0.5),
            "vector": pa.FixedSizeListArray.from_arrays(rng.normal(size=2 * row_count), 2),
            "code": add_edge_cases(codes * 7919.0 - 5000, [np.nan, 0.5, 1, 1e300, -np.inf]),
            "city": add_edge_cases(rng.choice(["Oslo", "東京", "a b ", ""], row_count), ["Lima", "NA", "a b"]),
            "product": add_edge_cases([f"é{i}" for i in rng.integers(400, size=row_count)], ["", "new", "NA"]),
            "local": times.cast(pa.timestamp("ms")),
            "zoned": times.cast(pa.timestamp("ms", "America/New_York")),
            "fixed": times.cast(pa.timestamp("ms", "+05:45")),
            "amount_text": add_edge_cases([f"{value:.2f}" for value in rng.uniform(-9, 99, row_count)], number_strings),
            "flag_text": add_edge_cases(
                ["true" if value > 0 else "False" for value in signal], [" TRUE ", "fAlse", "untrue", "1", "", None]
            ),
            "time_text": add_edge_cases([format_time(value, i) for i, value in enumerate(seconds)], time_strings),
            "review": [" ".join(f"word{i}" for i in rng.integers(50, size=9)) for _ in range(row_count)],
            "amount": np.exp(signal),
            "truth": signal > 0,
        }
    )


def numbers(column):
    """Lays a column out as docs/onnx.md says, with a row for each value."""
    if pa.types.is_struct(column.type):
        return np.hstack([numbers(part) for part in column.flatten()])
    if pa.types.is_fixed_size_list(column.type):
        return numbers(column.flatten()).reshape(len(column), -1)
    if pa.types.is_temporal(column.type):
        return numbers(column.cast(pa.timestamp("ms")).cast(pa.int64())) / 1000
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(-1, 1)


def feed(session, table):
    inputs = {}
    for declared in session.get_inputs():
        column = table[declared.name].combine_chunks()
        if declared.type == "tensor(string)":
            inputs[declared.name] = np.array(column.fill_null("").to_pylist(), object).reshape(-1, 1)
        else:
            inputs[declared.name] = numbers(column)
    return inputs


def check(path, table):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    inputs, expected = feed(session, table), pq.read_table(path.with_suffix(".parquet"))
    names = [output.name for output in session.get_outputs()]
    assert not set(names) & set(inputs), names
    got = dict(zip([name.rstrip("_") for name in names], session.run(None, inputs)))
    if "inputs" in got:
        for actual, name in zip(got["inputs"].T, expected.column_names, strict=True):
            np.testing.assert_allclose(actual, expected[name].to_numpy(), rtol=1e-6, atol=1e-6, err_msg=name)
        first_row = {name: values[:1] for name, values in inputs.items()}
        np.testing.assert_array_equal(session.run(None, first_row)[0], got["inputs"][:1])
        return np.abs(got["inputs"] - np.column_stack(expected.columns)).max()
    metadata, want = (
        session.get_modelmeta().custom_metadata_map,
        expected["prediction"].to_numpy(),
    )
    assert got["prediction"].dtype == want.dtype and got["prediction"].shape == want.shape
    if metadata["task"] == "regress":
        # In deviations of the target, which is the unit of the scores.
        deviation = np.std(table[metadata["target"]].to_numpy())
        np.testing.assert_allclose(got["prediction"], want, rtol=0, atol=TOLERANCE * deviation)
        return np.abs(got["prediction"] - want).max() / deviation
    chances = np.column_stack([expected["probability_" + c] for c in json.loads(metadata["classes"])])
    np.testing.assert_allclose(got["probabilities"], chances, rtol=0, atol=TOLERANCE)
    clear = np.diff(np.sort(chances)[:, -2:]).ravel() > 2 * TOLERANCE
    assert clear.mean() > 0.9 and len(set(want)) > 1, "the model is too poor to show anything"
    np.testing.assert_array_equal(got["prediction"][clear], want[clear])
    np.testing.assert_array_equal(got["scores"].argmax(1)[clear], chances.argmax(1)[clear])
    return np.abs(got["probabilities"] - chances).max()


def main(action, folder):
    if action == "tables":
        pq.write_table(make_table(240, False), folder / "train.parquet")
        pq.write_table(make_table(150, True), folder / "fresh.parquet")
        return
    if action == "encoder-tables":
        pq.write_table(make_encoder_table(3000, False), folder / "train.parquet")
        pq.write_table(make_encoder_table(1000, True), folder / "fresh.parquet")
        return
    table = pq.read_table(folder / "fresh.parquet")
    for path in sorted(folder.glob("*.onnx")):
        print(path.stem, end=": ", flush=True)
        print(f"agrees to {check(path, table):.1e}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
