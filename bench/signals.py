"""Compares mvn and bcmvn with a real-valued CNN on the synthetic frames of examples/modulation.

Usage: signals.py [ROW_COUNT...]. arrowfit is timed as a whole process, and the CNN in training alone.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch

from measure import accuracy, heading, output, row, seconds, side_by_side, training
from tables import FOLDER, ROOT

CNN_EPOCHS = int(os.environ.get("CNN_EPOCHS", "20"))
BATCH_SIZE = 64


def load_frames(path: Path) -> tuple[Any, Any]:
    """Returns tensors of the (rows, 2, samples) frames and of their class indices."""
    table = pq.read_table(path)
    frames = np.stack([np.stack(table[part].to_numpy()) for part in ("i", "q")], axis=1)
    _, classes = np.unique(table["label"].to_numpy(), return_inverse=True)
    return torch.from_numpy(frames), torch.from_numpy(classes)


def measure_cnn(directory: Path) -> tuple[float, float]:
    """Returns the test accuracy in percent, and the seconds of training."""
    frames, classes = load_frames(directory / "train.parquet")
    torch.manual_seed(0)
    network = torch.nn.Sequential()
    for input_count in (2, 32, 32, 32):
        convolution = torch.nn.Conv1d(input_count, 32, 7, padding="same")
        network.extend([convolution, torch.nn.BatchNorm1d(32), torch.nn.ReLU(), torch.nn.MaxPool1d(2)])
    network.extend([torch.nn.AdaptiveAvgPool1d(1), torch.nn.Flatten(), torch.nn.Linear(32, int(classes.max()) + 1)])
    batches = [batch for _ in range(CNN_EPOCHS) for batch in torch.randperm(len(frames)).split(BATCH_SIZE)]
    optimizer = torch.optim.AdamW(network.parameters())
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=len(batches))
    start_time = time.perf_counter()
    for batch in batches:
        loss = torch.nn.functional.cross_entropy(network(frames[batch]), classes[batch])
        network.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
    duration = time.perf_counter() - start_time
    frames, classes = load_frames(directory / "test.parquet")
    with torch.inference_mode():
        predictions = network.eval()(frames).argmax(dim=1)
    return 100 * float((predictions == classes).float().mean()), duration


def main() -> None:
    directory = FOLDER / "signals"
    heading("Modulation recognition (synthetic)", "Model", "Frames", "Accuracy", "Seconds")
    for row_count in sys.argv[1:] or ["2000", "20000"]:
        flags: list[str | Path] = ["-learner", "none", "-rows", row_count, "-directory", directory]
        output(["go", "run", "-C", ROOT, "./examples/modulation", *flags])
        for learner in ("mvn", "bcmvn"):
            command = training(directory / "train.parquet", "--learner", learner, "--complex", "i:q")
            [duration] = side_by_side(partial(seconds, command))
            row(learner, row_count, accuracy(directory / "test.parquet"), duration)
        row("Real-valued CNN", row_count, *measure_cnn(directory))


if __name__ == "__main__":
    main()
