"""The `wavecheck` command."""

import os
import signal
import sys
import sysconfig

from . import _native


def main() -> int:
    # Python's own handler would only set a flag, which the command never looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The test runner starts the command again, and under `python -m` the first word is no program.
    is_script = not sys.argv[0].endswith(".py")
    program = sys.argv[0] if is_script else os.path.join(sysconfig.get_path("scripts"), "wavecheck")
    return _native.main(os.path.abspath(program), ["wavecheck", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
