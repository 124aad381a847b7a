"""Compares arrowfit serve with LightGBM behind FastAPI, on requests of one row.

Both train with their defaults on one Parquet file. wrk shares the machine's cores with the server, on loopback.
"""

import argparse
import contextlib
import json
import os
import pickle
import socket
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import polars as pl

from measure import ARROWFIT, ENVIRONMENT, ROUNDS, Command, heading, output, row
from serving_peer import Encodings, encode_rows

PROGRAMS = Path(sys.executable).parent
REQUEST_COUNT = 1000
WRK_SCRIPT = """
local requests, index = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  index = index % #requests + 1
  return requests[index]
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout)
end
"""


def train_peer(frame: pl.DataFrame, target: str, is_classifier: bool, path: Path) -> None:
    features = frame.drop(target)
    encodings: Encodings = {}
    for column in features.iter_columns():
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        encodings[column.name] = (
            None if is_number else {v: i for i, v in enumerate(column.drop_nulls().unique().sort())}
        )
    estimator = (lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor)(verbose=-1)
    estimator.fit(
        encode_rows(features.to_dicts(), encodings),
        frame[target].to_numpy(),
        categorical_feature=[i for i, codes in enumerate(encodings.values()) if codes is not None],
    )
    classes = estimator.classes_.tolist() if is_classifier else None
    path.write_bytes(pickle.dumps((estimator.booster_, encodings, classes)))


@contextlib.contextmanager
def run_process(command: Command, **options: Any) -> Iterator[subprocess.Popen[Any]]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def serve_arrowfit(model: Path, is_classifier: bool) -> Iterator[str]:
    flags = ["--probabilities"] if is_classifier else []
    command: Command = [ARROWFIT, "serve", model, "--listen", "127.0.0.1:0", "--json", *flags]
    with run_process(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        yield json.loads(process.stdout.readline())["url"]


@contextlib.contextmanager
def serve_peer(model: Path, worker_count: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # uvicorn takes an inherited socket for a Unix one, and would leave Nagle's algorithm on.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command: Command = [sys.executable, "-m", "uvicorn", "serving_peer:create_app", "--factory"]
        command += ["--app-dir", Path(__file__).parent, "--fd", str(listener.fileno()), "--workers", str(worker_count)]
        command += ["--loop", "uvloop", "--http", "httptools", "--log-level", "warning", "--no-access-log"]
        environment = {**ENVIRONMENT, "SERVING_PEER_MODEL": str(model), "OMP_NUM_THREADS": "1"}
        with run_process(command, env=environment, pass_fds=[listener.fileno()]):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def send_request(url: str, body: str) -> dict[str, Any]:
    """Returns the prediction for the one row of body. It waits for a server that is still starting."""
    request = urllib.request.Request(f"{url}/invocations", body.encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
        return dict(json.load(response)["predictions"][0])


def measure_load(url: str, directory: Path, connection_count: int, seconds: int) -> list[float]:
    """Returns the requests a second, and the median and 99th percentile of latency in milliseconds."""
    command: Command = [PROGRAMS / "wrk", "-t1", f"-c{connection_count}", f"-d{seconds}s", "--timeout", "10s"]
    command += ["-s", directory / "load.lua", f"{url}/invocations", "--", directory / "requests.jsonl"]
    *figures, error_count = map(float, output(command).splitlines()[-1].split())
    if error_count:
        raise SystemExit(f"{error_count:.0f} requests to {url} failed")
    return figures


def compare_servers(urls: dict[str, str], directory: Path, connection_counts: list[int], seconds: int) -> None:
    heading("Requests of one row", "Connections", "Server", "Requests/s", "p50 ms", "p99 ms", "arrowfit's rate over it")
    for url in urls.values():
        measure_load(url, directory, max(connection_counts), seconds)  # Every worker starts and warms up.
    for count in connection_counts:
        rounds = [[measure_load(url, directory, count, seconds) for url in urls.values()] for _ in range(ROUNDS)]
        medians = [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
        for name, (rate, median_latency, tail_latency) in zip(urls, medians, strict=True):
            row(count, name, f"{rate:,.0f}", median_latency, tail_latency, medians[0][0] / rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a Parquet file of numbers, booleans, strings and times")
    parser.add_argument("--target", default="label")
    parser.add_argument("--seconds", type=int, default=3, help="the length of each run")
    parser.add_argument("--connections", type=int, nargs="+", default=[1, 16, 64])
    arguments = parser.parse_args()
    frame = pl.read_parquet(arguments.table).with_columns(pl.selectors.temporal().cast(pl.String))
    rows = frame.drop(arguments.target).head(REQUEST_COUNT).to_dicts()
    bodies = [json.dumps({"dataframe_records": [values]}) for values in rows]
    core_count = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as servers:
        directory = Path(name)
        (directory / "load.lua").write_text(WRK_SCRIPT)
        (directory / "requests.jsonl").write_text("\n".join(bodies))
        model = directory / "model.afm"
        summary = output([ARROWFIT, "train", arguments.table, "--target", arguments.target, "-o", model, "--json"])
        is_classifier = json.loads(summary)["task"] == "classify"
        train_peer(frame, arguments.target, is_classifier, directory / "peer.pickle")
        urls = {"arrowfit": servers.enter_context(serve_arrowfit(model, is_classifier))}
        peer_url = servers.enter_context(serve_peer(directory / "peer.pickle", worker_count=core_count))
        urls["LightGBM behind FastAPI, with pandas"] = f"{peer_url}/pandas"
        urls["LightGBM behind FastAPI, tuned with NumPy"] = f"{peer_url}/numpy"
        if len({frozenset(send_request(url, bodies[0])) for url in urls.values()}) != 1:
            raise SystemExit("the servers answer with different columns")
        print(output([ARROWFIT, "version"]).strip(), f"on {core_count} cores, with {arguments.table.name}")
        compare_servers(urls, directory, arguments.connections, arguments.seconds)


if __name__ == "__main__":
    main()
