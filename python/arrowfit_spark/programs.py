"""Finds the arrowfit programs on the driver, and has Spark ship them to the executors."""

import hashlib
import os
import threading
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from pyspark import SparkContext, SparkFiles, TaskContext

from arrowfit._executables import find_executable, list_search_directories

PACKAGES_ROOT = Path(__file__).resolve().parent.parent

# Spark serves an archive from its file for as long as the context lives.
_archives: "WeakKeyDictionary[SparkContext, TemporaryDirectory[str]]" = WeakKeyDictionary()
_shipping = threading.Lock()


@dataclass(frozen=True)
class Programs:
    """arrowfit and one learner, as paths on the driver or, once shipped, among Spark's files."""

    arrowfit: str
    learner: str
    memory: str

    def command(self, *arguments: str, with_learner: bool = True) -> list[str]:
        """Returns a command line. In a task, it keeps to the task's cores."""
        arrowfit, learner, flags = self.arrowfit, self.learner, [f"--memory={self.memory}", "--json"]
        if task := TaskContext.get():
            arrowfit, learner = SparkFiles.get(arrowfit), SparkFiles.get(learner)
            flags.append(f"--threads={task.cpus()}")
        return [arrowfit, *arguments, *flags, *([f"--learner={learner}"] if with_learner else [])]

    def ship(self, context: SparkContext, plugins: Sequence[str]) -> "Programs":
        """Sends the programs and this package to the executors. A folder among plugins goes whole."""
        learner = Path(self.learner)
        whole = any(learner.parent == _absolute(plugin) for plugin in plugins)
        beside = [file for file in learner.parent.rglob("*") if file.is_file()] if whole else []
        with _shipping:
            modules = [*PACKAGES_ROOT.glob("arrowfit/*.py"), *PACKAGES_ROOT.glob("arrowfit_spark/*.py")]
            _ship(context, PACKAGES_ROOT, modules, importable=True)
            return Programs(
                _ship_program(context, Path(self.arrowfit)), _ship_program(context, learner, beside), self.memory
            )


def find_arrowfit(bin_dir: str) -> str:
    """Returns the path of the arrowfit program."""
    return find_executable(
        "arrowfit", [bin_dir, *list_search_directories()], "install the wheel, or set binDir or ARROWFIT_BIN"
    )


def find_learner(learner: str, bin_dir: str, plugins: Sequence[str]) -> str:
    """Returns the path of a learner that is given by name or path."""
    if os.path.dirname(learner):
        return find_executable(
            os.path.basename(learner), [os.path.dirname(learner)], "check the path, and that it can be run"
        )
    name, paths = f"arrowfit-learner-{learner}", [_absolute(plugin) for plugin in plugins]
    given = [str(path.parent if path.stem == name and path.is_file() else path) for path in paths]
    folders = [*given, bin_dir, *list_search_directories("ARROWFIT_PLUGIN_PATH")]
    return find_executable(name, folders, "name its file or folder in plugins")


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))


def _ship_program(context: SparkContext, program: Path, beside: Sequence[Path] = ()) -> str:
    return f"{_ship(context, program.parent, beside or [program], importable=False)}/{program.name}"


def _ship(context: SparkContext, root: Path, files: Sequence[Path], importable: bool) -> str:
    """Sends files below root once for each version of them, and returns the name of their folder."""
    version = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
    name = "arrowfit-" + hashlib.sha256(repr(version).encode()).hexdigest()[:16]
    if context not in _archives:
        _archives[context] = TemporaryDirectory(prefix="arrowfit-")
    archive = Path(_archives[context].name, name + ".zip")
    if archive.exists():
        return name
    try:
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as out:
            for file in files:
                out.write(file, file.relative_to(root))
        if importable:
            context.addPyFile(str(archive))
        else:
            context.addArchive(f"{archive.as_uri()}#{name}")
    except BaseException:
        archive.unlink(missing_ok=True)
        raise
    return name
