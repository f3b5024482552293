"""Read the fork server from standard input, and start it in an interpreter with only its own variables."""

import ctypes
import json
import marshal
import os
import sys

LOADER = """
import marshal, sys
del sys.path[0]
with open(int(sys.argv.pop()), "rb") as image:
    setup, package = marshal.load(image)
for name, code in package:
    module = sys.modules[name] = type(sys)(name)
    module.__package__ = "forkserver"
    exec(code, vars(module))
del package
module.main(setup)
"""

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("the sandbox needs Python 3.10 or newer, and this is " + sys.version.split()[0])

setup = json.loads(sys.stdin.buffer.readline())
setup["kernel"] = setup["kernel"].get(os.uname().machine) or sys.exit("the sandbox runs on x86-64 and arm64 only")
package = [(m["name"], compile(m["source"], "<forkserver>", "exec", optimize=2)) for m in setup.pop("modules")]
# Whatever started the harness may have left descriptors open, and they would lead out of the sandbox.
for fd in map(int, os.listdir("/proc/self/fd")):
    os.closerange(max(fd, 3), fd + 1)

# Portable builds of Python lack os.memfd_create.
image = ctypes.CDLL(None).syscall(setup["kernel"]["calls"]["memfd_create"], b"forkserver", 0)
with open(image, "wb", closefd=False) as file:
    marshal.dump((setup, package), file)
os.lseek(image, 0, os.SEEK_SET)

variables = {"PATH": os.path.dirname(sys.executable) + ":/usr/bin:/bin", **setup["variables"]}
# Some builds find their own libpython only through this variable.
own = [p for p in os.environ.get("LD_LIBRARY_PATH", "").split(":") if p.startswith(sys.base_prefix + "/")]
if own:
    variables.setdefault("LD_LIBRARY_PATH", ":".join(own))
os.execve(sys.executable, [sys.executable, "-s", "-c", LOADER, str(image)], variables)
