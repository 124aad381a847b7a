"""The arrowfit command of the wheel."""

import os
import signal
import subprocess
import sys

from arrowfit._executables import PACKAGED_DIRECTORY, find_executable


def main() -> None:
    """Runs the packaged executable. PATH is not searched, since this script is on it."""
    executable = find_executable("arrowfit", [str(PACKAGED_DIRECTORY)], "install the wheel for this platform")
    command = [executable, *sys.argv[1:]]
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # The console also sends Ctrl-C to the child.
        sys.exit(subprocess.call(command))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(executable, command)


if __name__ == "__main__":
    main()
