"""Runs one arrowfit command as a child process, with Arrow streams as its input and output."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self

import pyarrow as pa

from arrowfit._errors import ArrowfitError
from arrowfit._logs import TextLog

Report = dict[str, Any]


class TemporaryName(str):
    """A command argument that Child replaces with the path of that file in its temporary directory."""


def check_rows(description: str, actual_count: int, expected_count: int) -> None:
    """Raises ArrowfitError unless two counts of the same rows are equal."""
    if actual_count != expected_count:
        raise ArrowfitError(f"{description} {actual_count} rows where {expected_count} were expected")


class Child:
    """One arrowfit command, with a temporary directory that initially holds files.

    That is also its working directory, unless working_directory is given. Leaving the `with`
    block kills a command that is still running, so that it cannot accept a truncated stream.
    """

    def __init__(
        self,
        command: Sequence[str],
        files: Mapping[str, bytes] | None = None,
        *,
        log: TextLog | None = None,
        working_directory: str | None = None,
    ) -> None:
        self._command = command
        self._files = files or {}
        self._log = log or TextLog()
        self._working_directory = working_directory
        self._writer: pa.RecordBatchStreamWriter | None = None
        self._sent_row_count = 0
        self._is_input_broken = False

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="arrowfit-")))
            for name, content in self._files.items():
                (self._directory / name).write_bytes(content)
            self._readers = ThreadPoolExecutor(2)
            self._process = subprocess.Popen(
                [self._directory / value if isinstance(value, TemporaryName) else value for value in self._command],
                cwd=self._working_directory or self._directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            assert self._process.stdin and self._process.stdout and self._process.stderr
            self._stdin = self._process.stdin
            self._stdout = self._process.stdout
            cleanup.callback(self._stop_process)
            self._log_reader = self._readers.submit(self._log.read_stream, self._process.stderr)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def read(self, name: str) -> bytes:
        """Returns the content of a file that the command wrote to its temporary directory."""
        return (self._directory / name).read_bytes()

    def send(self, batch: pa.RecordBatch) -> bool:
        """Writes batch to the command. It returns False if the pipe is broken; finish then raises the cause."""
        self._sent_row_count += batch.num_rows
        try:
            if self._writer is None:
                self._writer = pa.ipc.new_stream(self._stdin, batch.schema)
            self._writer.write_batch(batch)
        except OSError:
            self._is_input_broken = True
        return not self._is_input_broken

    def finish(self, batches: Iterable[pa.RecordBatch] = (), *, may_skip_rows: bool = False) -> Report:
        """Sends the last batches to a command that prints only JSON, and returns that JSON.

        With may_skip_rows, the report's row count is not compared with the number of rows sent.
        """
        for batch in batches:
            if not self.send(batch):
                break
        self._close_input()
        output = self._stdout.read()
        self._wait_for_exit()
        self._log.emit_warnings()
        report: Report = json.loads(output)
        if not may_skip_rows:
            self._check_row_count(report)
        return report

    def exchange(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yields the command's output, one row for each input row, while it sends batches.

        A thread drains the output, so that writes cannot deadlock. Only the calling
        thread iterates over batches, so that their exceptions reach the caller.
        """
        results: SimpleQueue[pa.RecordBatch] = SimpleQueue()
        output_reader = self._readers.submit(_read_batches, self._stdout, results)
        for batch in batches:
            if not self.send(batch):
                break
            while not results.empty():
                yield results.get()
        self._close_input()
        self._wait_for_exit()
        report = json.loads(self._log.lines.pop())
        self._log.emit_warnings()
        self._check_row_count(report)
        check_rows("arrowfit gave back", output_reader.result(), report["rows"])
        while not results.empty():
            yield results.get()

    def _stop_process(self) -> None:
        self._process.kill()
        self._process.wait()
        self._readers.shutdown()
        with suppress(OSError):
            self._stdin.close()
        self._stdout.close()

    def _close_input(self) -> None:
        with suppress(OSError), self._stdin:
            if self._writer is not None:
                self._writer.close()

    def _wait_for_exit(self) -> None:
        status = self._process.wait()
        self._log_reader.result()
        if status != 0:
            raise self._log.build_error(status)
        if self._is_input_broken:
            raise ArrowfitError("arrowfit stopped reading before the last row")

    def _check_row_count(self, report: Report) -> None:
        if self._writer is not None:
            check_rows("arrowfit read", report["rows"], self._sent_row_count)


def _read_batches(stdout: IO[bytes], results: "SimpleQueue[pa.RecordBatch]") -> int:
    row_count = 0
    with stdout:  # After a failure here, closing the pipe stops a command that is still writing.
        for batch in pa.ipc.open_stream(stdout):
            row_count += batch.num_rows
            results.put(batch)
    return row_count
