"""Converts an estimator's parameters to flags. arrowfit validates their values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import joblib
from sklearn.utils import check_random_state

from arrowfit._logs import PARAMETER_NAMES

SCALAR_PARAMETERS = {
    "balance",
    "epochs",
    "learner",
    "metric",
    "patience",
    "positive",
    "preset",
    "split_by_group",
    "split_by_time",
    "validation_fraction",
}


def build_training_flags(parameters: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """Returns the flags of `arrowfit train`. names resolves columns that are given by index."""
    flags = []
    for flag, parameter in PARAMETER_NAMES.items():
        value = parameters.get(parameter)
        if value is None:
            continue
        if parameter in ("split_by_group", "split_by_time"):
            flags.append(f"{flag}={resolve_columns(value, names)[0]}")
        elif parameter in SCALAR_PARAMETERS:
            flags.append(f"{flag}={_format_value(value)}")
        elif parameter in ("categorical", "text", "ignore"):
            flags += build_list_flags(flag, resolve_columns(value, names))
        elif parameter == "complex":
            flags += [f"{flag}={parts}" for parts in ([value] if isinstance(value, str) else value)]
        elif parameter == "na_values":
            flags += build_list_flags(flag, [value] if isinstance(value, str) else value)
    for key, value in (parameters["options"] or {}).items():
        flags.append(f"--set={key}={_format_value(value)}")
    seed = parameters["random_state"]
    if seed is not None:
        flags.append(f"--seed={seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)}")
    return flags


def build_runtime_flags(parameters: Mapping[str, Any]) -> list[str]:
    """Returns the resource limits, which every command accepts."""
    flags = []
    if parameters["memory"] is not None:
        flags.append(f"--memory={parameters['memory']}")
    if thread_count := _get_thread_count(parameters["n_jobs"]):
        flags.append(f"--threads={thread_count}")
    return flags


def build_plugin_flags(learner: str | os.PathLike[str] | None) -> list[str]:
    """Returns the flag with which a model finds a learner that was given by path."""
    return [f"--learner={os.path.abspath(learner)}"] if learner and os.path.dirname(learner) else []


def build_list_flags(flag: str, values: Iterable[str]) -> list[str]:
    """Quotes each value, since arrowfit parses a list flag as CSV."""
    return ['{}="{}"'.format(flag, value.replace('"', '""')) for value in values]


def resolve_columns(columns: Any, names: Sequence[str]) -> list[str]:
    """Returns the names of None, one column or several, each given by name or index."""
    if columns is None:
        return []
    if isinstance(columns, str | Integral):
        columns = [columns]
    resolved = []
    for column in columns:
        if isinstance(column, str):
            resolved.append(column)
        elif isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < len(names):
            resolved.append(names[int(column)])
        else:
            raise ValueError(f"column {column!r} must be a name, or an index below {len(names)}")
    return resolved


def _format_value(value: object) -> str:
    text = str(value)
    return text.lower() if not isinstance(value, str) and text in ("True", "False") else text


def _get_thread_count(n_jobs: int | None) -> int | None:
    if n_jobs is None:
        # joblib sets this variable in its workers, to divide the cores between them.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) if limit.isdecimal() else None
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0")
    return n_jobs if n_jobs > 0 else max(1, int(joblib.cpu_count()) + 1 + n_jobs)
