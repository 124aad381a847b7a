"""The wheel, installed outside the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[2]
SCRIPT = """
import sys
import arrowfit
assert arrowfit.__file__.startswith(sys.prefix)
model = arrowfit.ArrowfitClassifier(preset="fast").fit("data.parquet", "churned")
model.save("python.afm")
print(*model.predict("data.parquet"))
print(*arrowfit.ArrowfitClassifier.load("cli.afm").predict("data.parquet"))
import arrowfit_spark.programs
assert arrowfit_spark.programs.find_arrowfit("").startswith(sys.prefix)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the wheel is built by a shell script")
def test_installed_wheel_trains_and_predicts(frame, labels, tmp_path):
    def run_command(*command, **variables):
        environment = {"PATH": os.pathsep.join([str(tmp_path / "venv/bin"), os.defpath]), **variables}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    executables = os.path.abspath(os.environ["ARROWFIT_BIN"])
    wheel = run_command(SOURCE_DIRECTORY / "build_wheel.sh", executables, platform, "dist", PYTHON=sys.executable)
    run_command(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    run_command("python", "-m", "pip", "install", "--no-index", wheel.strip())
    frame.assign(churned=labels).to_parquet(tmp_path / "data.parquet")

    run_command("arrowfit", "train", "data.parquet", "--target=churned", "--preset=fast", "-o", "cli.afm")
    trained, loaded = run_command("python", "-c", SCRIPT).splitlines()
    output = run_command("arrowfit", "predict", "python.afm", "data.parquet", "-o", "-", "--format=csv")
    assert trained.split() == loaded.split() == output.split()[1:]
    assert (labels == trained.split()).mean() > 0.9
