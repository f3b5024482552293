"""`python -m steelyard`, for where the scripts folder is not on PATH."""

import os
import signal
import subprocess
import sys

from steelyard import find_binary

command = [find_binary(), *sys.argv[1:]]
if sys.platform == "win32":
    signal.signal(signal.SIGINT, lambda *_: None)  # the binary gets Ctrl-C too, and stops cleanly
    sys.exit(subprocess.call(command))
os.execv(command[0], command)
