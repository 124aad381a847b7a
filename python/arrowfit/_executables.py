"""Finds the arrowfit executables."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from arrowfit._errors import ArrowfitError

PACKAGED_DIRECTORY = Path(__file__).resolve().parent / "bin"


def list_search_directories(*extra_variables: str) -> list[str]:
    """Returns the wheel's directory, then those in ARROWFIT_BIN, extra_variables and PATH."""
    search_path = os.pathsep.join(os.environ.get(name, "") for name in ("ARROWFIT_BIN", *extra_variables, "PATH"))
    return [str(PACKAGED_DIRECTORY), *filter(None, search_path.split(os.pathsep))]


def find_executable(name: str, directories: Sequence[str], hint: str) -> str:
    """Returns the absolute path of name in the first of directories that has it."""
    directories = [directory for directory in directories if directory]
    for directory in directories:
        if path := shutil.which(os.path.abspath(os.path.join(directory, name))):
            return path
    raise ArrowfitError(f"the program {name} was not found: {hint}. These were searched: {', '.join(directories)}")


def build_command(*arguments: str) -> list[str]:
    """Returns a command line that prints and logs JSON, and exits when this process does."""
    executable = find_executable("arrowfit", list_search_directories(), "install the wheel, or set ARROWFIT_BIN")
    return [executable, "--json", "--log-format=json", f"--parent-pid={os.getpid()}", *arguments]
