"""Times arrowfit beside its peers: speed.py [SECTION...].

Our time is the whole process, with default options. A peer's leaves out its start and its imports.
"""

import sys
from functools import partial

import tables
from measure import (
    ARROWFIT,
    MODEL,
    Command,
    accuracy,
    fewest_epochs,
    first_run,
    heading,
    mebibytes,
    output,
    peer,
    row,
    run_sections,
    seconds,
    side_by_side,
    training,
)
from tables import FOLDER, SAMPLES, Task

TITLES = {
    "torch": "PyTorch MLP",
    "mlp": "scikit-learn MLP",
    "perceptron": "scikit-learn Perceptron",
    "logistic": "Logistic regression",
    "lightgbm": "LightGBM",
    "vw": "Vowpal Wabbit",
}


def tasks() -> list[Task]:
    return [tables.tall(), tables.multi(), tables.fashion()]


def race(task: Task, learner: str, name: str, epochs: int | None = None) -> None:
    """Prints one row. Given epochs, both sides make exactly that many passes."""
    command = training(task.train, "--learner", learner, *(["--epochs", str(epochs)] if epochs else []))
    output(command)
    score = accuracy(task.test)
    passes = epochs or fewest_epochs(name, task, score)
    ours, theirs = side_by_side(partial(seconds, command), lambda: peer(name, task, passes).seconds)
    reached = first_run(name, task, passes).accuracy
    row(task.name, f"`{learner}`", score, ours, TITLES[name], passes, reached, theirs, f"{theirs / ours:.1f}x")


def race_heading(title: str) -> None:
    heading(title, "Table", "Learner", "%", "s", "Peer", "Epochs", "%", "s", "Speed-up")


def snp() -> None:
    race_heading("The default learner")
    for task in tasks():
        race(task, "snp", "torch")


def complex_networks() -> None:
    race_heading("The complex and bicomplex networks")
    for task in tasks():
        for learner in ["mvn", "bcmvn"]:
            race(task, learner, "mlp")


def perceptron() -> None:
    race_heading("The perceptron")
    for task in [tables.tall(), tables.multi()]:
        race(task, "perceptron", "perceptron", epochs=5)


def other_jobs() -> None:
    heading("Other jobs", "Job", "s", "Peer", "s", "Speed-up")

    def show(job: str, title: str, times: list[float]) -> None:
        row(job, f"{times[0]:.3f}", title, times[1], f"{times[1] / times[0]:.1f}x")

    tall = tables.tall()
    output(training(tall.train))
    predict: Command = [ARROWFIT, "predict", MODEL, tall.train, "-o", FOLDER / "predictions.parquet"]
    for name in ["mlp", "torch"]:
        scoring = partial(lambda name: peer(name, Task("tall", tall.test, tall.train), 1).scoring, name)
        show(
            "`predict` tall to Parquet",
            f"{TITLES[name]}, writing nothing",
            side_by_side(partial(seconds, predict), scoring),
        )

    iris, wdbc = SAMPLES / "iris.parquet", SAMPLES / "wdbc.parquet"
    script: Command = [sys.executable, tables.ROOT / "bench" / "small.py"]
    show(
        "`train` on iris",
        "A scikit-learn script, whole process",
        side_by_side(partial(seconds, training(iris)), partial(seconds, [*script, iris, "1"])),
    )
    compare: Command = [ARROWFIT, "compare", wdbc, "--target", "label", "--learners", "snp,mvn,bcmvn,perceptron"]
    show(
        "`compare` 4 learners, 10 runs, on wdbc",
        "40 fits of scikit-learn's MLP",
        side_by_side(partial(seconds, compare), lambda: float(output([*script, wdbc, "40"]))),
    )


def memory() -> None:
    heading("Peak memory on tall", "Program", "MiB")
    tall = tables.tall()
    for flags in [[], ["--memory", "128MiB"]]:
        row(f"`{' '.join(['arrowfit', 'train', *flags])}`", round(mebibytes(training(tall.train, *flags))))
    for name in ["torch", "mlp"]:
        row(TITLES[name], round(first_run(name, tall, 1).mebibytes))


def other_peers() -> None:
    heading("Other kinds of model, at their defaults", "Table", "Model", "%", "s", "Times ours")
    for task in tasks():
        [ours] = side_by_side(partial(seconds, training(task.train)))
        row(task.name, "`snp`", accuracy(task.test), ours, "")
        for name in ["lightgbm", "logistic", "vw"]:
            run = peer(name, task, 1)
            row(task.name, TITLES[name], run.accuracy, run.seconds, f"{run.seconds / ours:.1f}x")


if __name__ == "__main__":
    run_sections([snp, complex_networks, perceptron, other_jobs, memory, other_peers])
