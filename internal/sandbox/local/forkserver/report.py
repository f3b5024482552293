"""How far a program came, in memory that it shares with the supervisor.

Memory outlives a crash, and a program cannot close it. It can overwrite it, though, so the start of each step is also
sent on a socket: a program cannot take that back, and blame its failure on a step that ran before its own.
"""

import contextlib
import ctypes
import os
import socket
import struct
from typing import Any

from . import linux

SIZE = 64 << 10
_WHOLE = ctypes.c_ubyte * SIZE  # a new class, too dear to make in each program
_HEADER = struct.Struct("IIdI")  # step, ended, seconds, length of the text
# The fields of a failure, and how many characters are kept of the end of each.
_FIELDS = {"exception": 100, "message": 2000, "traceback": 6000, "frames": 4000, "cause": 10}


class Writer:
    def __init__(self, fd: int, supervisor: socket.SocketType) -> None:
        self.memory = linux.map_shared(fd, _WHOLE)
        self.supervisor = supervisor

    def begin(self, step: int, last: bool) -> None:
        _HEADER.pack_into(self.memory, 0, step, 0, 0.0, 0)
        with contextlib.suppress(OSError):  # an earlier step closed it
            self.supervisor.send(b">")
            if last:
                self.supervisor.close()

    def end(self, step: int, seconds: float, failure: dict[str, str] | None) -> None:
        text = b""
        if failure:
            fields = [failure[name][-most:].replace("\0", r"\x00") for name, most in _FIELDS.items()]
            text = "\0".join(fields).encode(errors="backslashreplace")[: SIZE - _HEADER.size]
            self.memory[_HEADER.size : _HEADER.size + len(text)] = text
        _HEADER.pack_into(self.memory, 0, step, 1, seconds, len(text))


def read(fd: int, steps_begun: int) -> dict[str, Any]:
    """Read a report, which the program may have overwritten with anything."""
    step, ended, seconds, length = _HEADER.unpack(os.pread(fd, _HEADER.size, 0))
    fields = os.pread(fd, min(length, SIZE), _HEADER.size).decode(errors="replace").split("\0")
    step = max(step, steps_begun - 1)
    report = {"step": step, "ended": ended == 1, "seconds": seconds if 0 <= seconds < 1e6 else 0}
    return report | {name: text[-most:] for (name, most), text in zip(_FIELDS.items(), fields, strict=False)}
