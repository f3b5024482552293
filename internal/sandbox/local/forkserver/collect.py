"""Reads the files that a program left for the harness, once nothing of it is running."""

import base64
import contextlib
import os
import stat

MOST_BYTES = 32 << 20


def read(folder: int, names: list[str], room: int) -> list[dict[str, str]] | None:
    """Return those of the files that exist, or None if together they take more than room."""
    files = []
    for name in names:
        with contextlib.suppress(OSError), open(_open_within(folder, name), "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, room + 1))
            room -= len(data)
            if room < 0:
                return None
            files.append({"name": name, "data": base64.b64encode(data).decode()})
    return files


def _open_within(folder: int, name: str) -> int:
    """The supervisor may read more than the program could, so it follows no link and waits on no pipe."""
    fd = os.dup(folder)
    for part in name.split("/"):
        try:
            inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=fd)
        finally:
            os.close(fd)
        fd = inner
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise FileNotFoundError(name)
    return fd
