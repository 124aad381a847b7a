"""The long-lived child process for small predictions. internal/pipeserver defines its protocol."""

import json
import os
import struct
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa

from arrowfit._errors import ArrowfitError
from arrowfit._executables import build_command
from arrowfit._logs import JSONLog, emit_warning, translate_message

FRAME_LENGTHS = struct.Struct("<II")
EXIT_TIMEOUT_SECONDS = 2


class Connection:
    """One `arrowfit pipe` process. It is not thread-safe."""

    def __init__(self, flags: Sequence[str]) -> None:
        self._owner_pid = os.getpid()
        self._stderr = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (close releases it)
        # The pipes are unbuffered, so that a forked process has no data to flush and no lock to inherit.
        # The new session keeps a terminal's Ctrl-C from reaching the process.
        self.process = subprocess.Popen(
            build_command("pipe", *flags),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._stdin = self.process.stdin
        self._stdout = self.process.stdout

    def exchange_frames(self, header: bytes, body: bytes) -> tuple[bytes, bytes]:
        """Sends a request, and returns the header and body of the response."""
        remaining = memoryview(b"".join((FRAME_LENGTHS.pack(len(header), len(body)), header, body)))
        while remaining:
            remaining = remaining[self._stdin.write(remaining) :]
        header_length, body_length = FRAME_LENGTHS.unpack(self._read_exactly(FRAME_LENGTHS.size))
        return self._read_exactly(header_length), self._read_exactly(body_length)

    def build_exit_error(self) -> ArrowfitError:
        """Returns the error of a process that has closed its pipes."""
        status = self._wait_for_exit()
        log = JSONLog()
        self._stderr.seek(0)
        log.read_stream(self._stderr)
        return log.build_error(status)

    def close(self) -> None:
        """Stops the process. In a forked process, it only closes the inherited descriptors."""
        with suppress(OSError):
            self._stdin.close()
        self._stdout.close()
        self._stderr.close()
        if os.getpid() == self._owner_pid:
            self.process.terminate()
            self._wait_for_exit()
        else:
            self.process.returncode = 0  # It is not a child of this process, so Popen must not wait for it.

    def _wait_for_exit(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_TIMEOUT_SECONDS)
        self.process.kill()
        return self.process.wait()

    def _read_exactly(self, length: int) -> bytes:
        chunks = []
        while length:
            chunk = self._stdout.read(length)
            if not chunk:
                raise EOFError
            chunks.append(chunk)
            length -= len(chunk)
        return b"".join(chunks)


class Predictor:
    """Applies a model in a process that starts on first use, and restarts if it exits. It is thread- and fork-safe."""

    def __init__(self, model_content: bytes, flags: Sequence[str]) -> None:
        self._model_content = model_content
        self._flags = flags
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        _predictors.add(self)

    def predict_table(self, table: pa.Table | pa.RecordBatch, options: Mapping[str, object]) -> pa.Table:
        """Returns the output columns of `arrowfit predict`, given the values of its flags in options."""
        sink = pa.BufferOutputStream()
        with pa.ipc.RecordBatchStreamWriter(sink, table.schema, options=_WRITE_OPTIONS) as writer:
            writer.write(table)
        with self._lock:
            header, body = self._send_with_retry(json.dumps(options).encode(), sink.getvalue())
        if header:
            status = json.loads(header)
            if "error" in status:
                raise ArrowfitError(translate_message(status["error"]))
            for message in status["warnings"]:
                emit_warning(message)
        return pa.ipc.open_stream(body).read_all()

    def close(self) -> None:
        """Stops the process. The next prediction starts another."""
        with self._lock:
            self._disconnect()

    def reset_after_fork(self) -> None:
        """Releases the parent's process and lock, which a thread that was not forked may hold."""
        self._lock = threading.Lock()
        self._disconnect()

    def _send_with_retry(self, header: bytes, body: bytes) -> tuple[bytes, bytes]:
        try:
            return self._send_request(header, body)
        except ArrowfitError:
            return self._send_request(header, body)

    def _send_request(self, header: bytes, body: bytes) -> tuple[bytes, bytes]:
        is_new = self._connection is None
        connection = self._connection or self._connect()
        try:
            try:
                if is_new:
                    connection.exchange_frames(b"", self._model_content)
                return connection.exchange_frames(header, body)
            except (OSError, EOFError):
                raise connection.build_exit_error() from None
        except BaseException:
            # After KeyboardInterrupt, the next request would otherwise read this request's response.
            self._disconnect()
            raise

    def _connect(self) -> Connection:
        connection = Connection(self._flags)
        self._close_connection = weakref.finalize(self, connection.close)
        self._connection = connection
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection = None
            self._close_connection()


_WRITE_OPTIONS = pa.ipc.IpcWriteOptions()
_predictors: "weakref.WeakSet[Predictor]" = weakref.WeakSet()


def _reset_predictors() -> None:
    for predictor in list(_predictors):
        predictor.reset_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_predictors)
