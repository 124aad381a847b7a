"""Runs arrowfit and its peers as processes, and prints what they took."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tables import FOLDER, ROOT, Task

ARROWFIT = ROOT / "bin" / "arrowfit"
MODEL = FOLDER / "model.afm"
ROUNDS = int(os.environ.get("ROUNDS", "5"))
# A peer gets the fewest of these epochs that bring it within MARGIN points of our accuracy.
EPOCHS = [1, 2, 3, 4, 5, 6, 8, 10, 15, 20]
MARGIN = 0.2
# These would keep a peer's matrix library from choosing its fastest kernels.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}

Command = list[str | Path]


def output(command: Command, environment: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(
        command, env={**ENVIRONMENT, **(environment or {})}, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed: {done.stderr}")
    return done.stdout


def seconds(command: Command, environment: Mapping[str, str] | None = None) -> float:
    """Returns the time of the whole process."""
    began = time.perf_counter()
    output(command, environment)
    return time.perf_counter() - began


def side_by_side(*timers: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """Returns each timer's median. They take turns, so that a noisy machine slows them alike."""
    samples = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def mebibytes(command: Command) -> float:
    """Returns the sum of the peak resident sizes of a process and its children, on Linux.

    That is an upper bound: the peaks need not coincide, and shared memory counts in each process.
    """
    peaks: dict[str, int] = {}
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                lists = Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in [str(process.pid), *(pid for path in lists for pid in path.read_text().split())]:
                    if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
                        peaks[pid] = int(found[1])
            time.sleep(0.002)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return sum(peaks.values()) / 1024


def training(data: Path, *flags: str) -> Command:
    return [ARROWFIT, "train", data, "--target", "label", "-o", MODEL, *flags]


def accuracy(test: Path) -> float:
    """Returns the percentage of rows that the last model gets right."""
    return 100 * float(json.loads(output([ARROWFIT, "evaluate", MODEL, test, "--json"]))["accuracy"])


@dataclass(frozen=True)
class PeerRun:
    seconds: float
    scoring: float
    accuracy: float
    mebibytes: float


def peer(name: str, task: Task, epochs: int) -> PeerRun:
    return PeerRun(
        **json.loads(output([sys.executable, ROOT / "bench" / "peers.py", name, task.train, task.test, str(epochs)]))
    )


first_run = cache(peer)


def fewest_epochs(name: str, task: Task, goal: float) -> int:
    """Returns the first count that reaches the goal, or failing that the first that is as near as any."""
    for epochs in EPOCHS:
        if first_run(name, task, epochs).accuracy >= goal - MARGIN:
            return epochs
    return fewest_epochs(name, task, max(first_run(name, task, epochs).accuracy for epochs in EPOCHS))


def heading(title: str, *columns: str) -> None:
    """Starts a Markdown table."""
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: Any) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def run_sections(sections: Iterable[Callable[[], None]]) -> None:
    """Runs the sections named on the command line, or all of them."""
    named = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(named):
        raise SystemExit(f"there is no section {', '.join(unknown)}: choose from {', '.join(named)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(output([ARROWFIT, "version"]).strip(), f"on {len(os.sched_getaffinity(0))} cores")
    for name in sys.argv[1:] or named:
        named[name]()
