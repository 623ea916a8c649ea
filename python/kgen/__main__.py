"""The `kgen` command, which lies inside the package."""

import os
import signal
import sys
import sysconfig

from ._command import PROGRAM


def main() -> None:
    # The simulator looks for Intel's CPU runtime beside each folder of PATH.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["kgen", *sys.argv[1:]])


if __name__ == "__main__":
    main()
