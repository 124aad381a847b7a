"""Converts a child process's standard error to exceptions, warnings and a progress line."""

import inspect
import json
import re
import sys
import time
import warnings
from typing import IO, Any

from arrowfit._errors import ArrowfitError, ArrowfitWarning

PROGRESS_DELAY_SECONDS = 0.5

# The flags that have a Python parameter, and its name.
PARAMETER_NAMES = {
    "--balance": "balance",
    "--categorical": "categorical",
    "--complex": "complex",
    "--epochs": "epochs",
    "--ignore": "ignore",
    "--interval": "interval",
    "--learner": "learner",
    "--max-drift": "max_drift",
    "--memory": "memory",
    "--metric": "metric",
    "--na-values": "na_values",
    "--patience": "patience",
    "--positive": "positive",
    "--preset": "preset",
    "--split-by-group": "split_by_group",
    "--split-by-time": "split_by_time",
    "--text": "text",
    "--threshold": "threshold",
    "--explain": "reason_count",
    "--seed": "random_state",
    "--set": "options",
    "--target": "y",
    "--threads": "n_jobs",
    "--validation": "validation_fraction",
    "--weight": "sample_weight",
}
PYTHON_TERMS = {
    **PARAMETER_NAMES,
    "--task classify": "ArrowfitClassifier",
    "--task regress": "ArrowfitRegressor",
}


def translate_message(message: str) -> str:
    """Replaces flags with Python parameters outside quoted values, and removes the command line's usage hint."""
    message = re.sub(r"\nRun '.*' for usage\.$", "", message)
    message = message.removeprefix("arrowfit: ").removeprefix("standard input: ")
    pattern = r'"[^"]*"|--task (?:classify|regress)|--[a-z][a-z-]*'
    return re.sub(pattern, lambda match: PYTHON_TERMS.get(match[0], match[0]), message)


def emit_warning(message: str) -> None:
    """Issues an ArrowfitWarning that is attributed to the first caller outside this package."""
    stack_level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        stack_level += 1
    warnings.warn(translate_message(message), ArrowfitWarning, stacklevel=stack_level)


class TextLog:
    """Collects a text log, and copies it to sys.stderr after a successful run."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def read_stream(self, stream: IO[bytes]) -> None:
        """Reads stream to its end, and closes it."""
        with stream:
            for line in stream:
                self.add_line(line.decode(errors="replace"))

    def add_line(self, line: str) -> None:
        self.lines.append(line)

    def emit_warnings(self) -> None:
        sys.stderr.writelines(self.lines)

    def build_error(self, status: int) -> ArrowfitError:
        return ArrowfitError(f"{''.join(self.lines).strip()} (exit status {status})")


class JSONLog(TextLog):
    """Collects the log of --log-format=json, and draws its progress events if shows_progress is set."""

    def __init__(self, shows_progress: bool = False) -> None:
        super().__init__()
        self._shows_progress = shows_progress
        self._start_time = time.monotonic()
        self._line_width = 0

    def read_stream(self, stream: IO[bytes]) -> None:
        super().read_stream(stream)
        if self._line_width:
            print(f"\r{'':{self._line_width}}\r", end="", file=sys.stderr, flush=True)

    def add_line(self, line: str) -> None:
        event = _parse_event(line)
        if event.get("level") != "progress":
            super().add_line(line)
        elif self._shows_progress and time.monotonic() - self._start_time > PROGRESS_DELAY_SECONDS:
            self._draw_progress(event)

    def emit_warnings(self) -> None:
        for event in map(_parse_event, self.lines):
            if event.get("level") == "warn":
                emit_warning(event["message"])

    def build_error(self, status: int) -> ArrowfitError:
        events = map(_parse_event, self.lines)
        message = "".join(event["message"] for event in events if event.get("level") == "error").strip()
        return ArrowfitError(translate_message(message) or f"arrowfit exited with status {status}")

    def _draw_progress(self, event: dict[str, Any]) -> None:
        amount = f"{event['done'] / event['total']:.0%}" if event["total"] else f"{event['done']:,} rows"
        text = f"arrowfit: {event['phase']} {amount}"
        self._line_width = max(self._line_width, len(text))
        print(f"\r{text:{self._line_width}}", end="", file=sys.stderr, flush=True)


def is_interactive() -> bool:
    """Reports whether sys.stderr is a terminal or a notebook."""
    return type(sys.stderr).__module__.startswith("ipykernel") or (sys.stderr is not None and sys.stderr.isatty())


def _parse_event(line: str) -> dict[str, Any]:
    """Treats a line that is not a JSON object, such as a usage error, as an error event."""
    try:
        event = json.loads(line)
    except ValueError:
        event = None
    return event if isinstance(event, dict) else {"level": "error", "message": line}
