"""The lifetime of child processes. These tests read /proc."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import arrowfit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

SCRIPT_PRELUDE = """
import signal, sys, numpy as np
from arrowfit import ArrowfitRegressor
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(5000, 4))
"""
ENDLESS_FIT = "print(flush=True); ArrowfitRegressor(epochs=100_000, n_jobs=1).fit(X, X[:, 0])"
IDLE_PREDICTOR = "m = ArrowfitRegressor(epochs=1).fit(X, X[:, 0]); m.predict(X); print(flush=True); sys.stdin.read()"


def read_parent_pids():
    """Returns the parent of each process that is not a zombie."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent_pid = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(path.parent.name)] = int(parent_pid)
    return parents


def list_descendants(pid):
    children = [child for child, parent in read_parent_pids().items() if parent == pid]
    return children + [descendant for child in children for descendant in list_descendants(child)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.1)


def get_predictor_pid(estimator):
    return estimator._model.predictor._connection.process.pid


def test_threads_share_one_process(classifier, frame):
    expected = classifier.predict_proba(frame)
    pid = get_predictor_pid(classifier)
    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(lambda index: classifier.predict_proba(frame.iloc[[index]])[0], range(200)))
    assert_array_equal(actual, expected[:200])
    assert get_predictor_pid(classifier) == pid


def test_fork_gets_its_own_process(classifier, frame):
    expected = classifier.predict_proba(frame[:5])
    pid = get_predictor_pid(classifier)

    def predict_in_fork():
        assert_array_equal(classifier.predict_proba(frame[:5]), expected)
        assert get_predictor_pid(classifier) != pid

    fork = multiprocessing.get_context("fork").Process(target=predict_in_fork, daemon=True)
    with classifier._model.predictor._lock:
        fork.start()
    fork.join(60)
    assert fork.exitcode == 0
    assert_array_equal(classifier.predict_proba(frame[:5]), expected)
    assert get_predictor_pid(classifier) == pid


def test_killed_process_is_restarted(classifier, frame):
    expected = classifier.predict_proba(frame)
    os.kill(get_predictor_pid(classifier), signal.SIGKILL)
    assert_array_equal(classifier.predict_proba(frame), expected)


def test_garbage_collection_stops_process(classifier, frame):
    copy = pickle.loads(pickle.dumps(classifier))
    copy.predict(frame)
    pids = {get_predictor_pid(copy), *list_descendants(get_predictor_pid(copy))}
    del copy
    wait_until(lambda: pids.isdisjoint(read_parent_pids()))


@pytest.mark.parametrize(
    ("script", "signal_number"),
    [(IDLE_PREDICTOR, signal.SIGKILL), (ENDLESS_FIT, signal.SIGKILL), (ENDLESS_FIT, signal.SIGINT)],
    ids=["predictor-SIGKILL", "fit-SIGKILL", "fit-SIGINT"],
)
def test_no_process_outlives_python(script, signal_number):
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT_PRELUDE + script],
        cwd=Path(arrowfit.__file__).parent.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as python:
        try:
            python.stdout.readline()
            wait_until(lambda: len(list_descendants(python.pid)) >= 2)
            pids = set(list_descendants(python.pid))
            python.send_signal(signal_number)
            assert python.wait(60) == -signal_number
            wait_until(lambda: pids.isdisjoint(read_parent_pids()))
        finally:
            python.kill()
