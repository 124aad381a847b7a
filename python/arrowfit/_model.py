"""A trained model, and the commands that apply it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from arrowfit._child import Child, Report, TemporaryName
from arrowfit._executables import build_command
from arrowfit._inputs import FileInput, MemoryInput
from arrowfit._logs import JSONLog
from arrowfit._predictor import Predictor

MODEL_FILE = TemporaryName("model.afm")
# A larger input gets its own process, which streams it on all threads.
MAX_PREDICTOR_ROWS = 16_384
MAX_PREDICTOR_BYTES = 64 << 20


def create_child(
    arguments: Sequence[str], paths: Sequence[str], model_content: bytes | None = None, shows_progress: bool = False
) -> Child:
    """Returns a command whose positional arguments are the model, if there is one, and paths."""
    files: dict[str, bytes] = {} if model_content is None else {MODEL_FILE: model_content}
    command = build_command(*arguments, "--", *files, *paths)
    return Child(command, files, log=JSONLog(shows_progress), working_directory=os.curdir)


def get_paths(data: FileInput | MemoryInput) -> list[str]:
    return data.paths if isinstance(data, FileInput) else ["-"]


def iterate_batches(data: FileInput | MemoryInput) -> Iterable[pa.RecordBatch]:
    return () if isinstance(data, FileInput) else data.iterate_batches()


class Model:
    """The content of a model file, and the flags with which to apply it."""

    def __init__(self, content: bytes, flags: Sequence[str]) -> None:
        self.content = content
        self.flags = flags
        self.predictor = Predictor(content, flags)
        self.importances: list[Report] | None = None
        # The training rows from which get_importances computes them. They are never pickled.
        self.importance_sample: tuple[pa.Table, Sequence[str]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.content, self.flags), {"importances": self.get_importances()}

    def inspect_file(self) -> Report:
        with create_child(["inspect"], [], self.content) as child:
            return child.finish()

    def get_importances(self) -> list[Report] | None:
        """Returns the importance of each column, or None for a model that was loaded from a file."""
        sample = self.importance_sample
        if sample is not None:
            table, flags = sample
            data = MemoryInput(table, table.column_names, has_names=True, row_count=len(table))
            self.importances = self.evaluate_input(data, [*flags, "--log-level=error"]).get("importance") or []
            self.importance_sample = None
        return self.importances

    def evaluate_input(self, data: FileInput | MemoryInput, flags: Sequence[str]) -> Report:
        with create_child(["evaluate", *self.flags, *flags], get_paths(data), self.content) as child:
            return child.finish(iterate_batches(data), may_skip_rows=True)

    def predict_input(
        self, data: FileInput | MemoryInput, options: Mapping[str, Any], shows_progress: bool
    ) -> pa.Table:
        """Returns the output of `arrowfit predict`, given the values of its flags in options."""
        if isinstance(data, MemoryInput) and _is_small(data) and "max-drift" not in options:
            return self.predictor.predict_table(data.table, options)
        arguments = ["predict", "--output=-", *self.flags, *(f"--{name}={value}" for name, value in options.items())]
        with create_child(arguments, get_paths(data), self.content, shows_progress) as child:
            batches = list(child.exchange(iterate_batches(data)))
        if not batches:
            raise ValueError("X has no rows")
        return pa.Table.from_batches(batches)


def _is_small(data: MemoryInput) -> bool:
    if data.row_count is None or data.row_count > MAX_PREDICTOR_ROWS:
        return False
    # Table.nbytes does not support view types.
    return data.row_count == 1 or sum(map(pa.ipc.get_record_batch_size, data.table.to_batches())) <= MAX_PREDICTOR_BYTES
