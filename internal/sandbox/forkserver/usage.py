"""What a program's processes use, read from /proc and its folder. A program is one session, which it cannot leave."""

import contextlib
import errno
import itertools
import os
import stat
from collections import defaultdict
from typing import NamedTuple

_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICKS = os.sysconf("SC_CLK_TCK")
_BLOCK = 4096


class Process(NamedTuple):
    parent: int
    wants_cpu: bool
    cpu_seconds: float
    threads: int
    resident_bytes: int


def session_of(pid: int) -> int:
    try:
        return os.getsid(pid)
    except OSError:
        return -1


def sessions() -> defaultdict[int, list[int]]:
    members = defaultdict(list)
    for pid in _pids():
        members[session_of(pid)].append(pid)
    return members


def children(parent: int) -> list[int]:
    return [pid for pid in _pids() if process(pid).parent == parent]


def _pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def process(pid: int) -> Process:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        cpu_seconds = sum(map(int, fields[11:15])) / _TICKS
        return Process(int(fields[1]), fields[0] in b"RD", cpu_seconds, int(fields[17]), int(fields[21]) * _PAGE)
    except (OSError, IndexError):
        return Process(0, False, 0, 0, 0)


def own_memory(pid: int) -> int:
    """Return the memory that a process has written, without what it still shares with its warm interpreter."""
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as lines:
            sizes = {line.split()[0]: line.split()[1] for line in lines}
        return 1024 * max(int(sizes[b"Private_Dirty:"]), int(sizes[b"Pss_Anon:"]) + int(sizes[b"Pss_Shmem:"]))
    except (OSError, KeyError):
        return process(pid).resident_bytes


def disk(folder: str, pids: list[int], enough: int) -> int:
    """Return the space in folder and in deleted files that pids hold open, counting no further than enough."""
    total, todo = 0, [folder]
    while todo and total <= enough:
        try:
            with os.scandir(todo.pop()) as entries:
                for entry in itertools.takewhile(lambda _: total <= enough, entries):  # noqa: B023
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        total += max(status.st_blocks * 512, _BLOCK)
                        if stat.S_ISDIR(status.st_mode):
                            todo.append(entry.path)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.ENAMETOOLONG):  # what cannot be measured could hold anything
                return enough + 1
    deleted = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                status = os.stat(f"/proc/{pid}/fd/{fd}")
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    deleted[status.st_ino] = status.st_blocks * 512
    return total + sum(deleted.values())


def remove(folder: str) -> None:
    """Remove a tree of any depth and any permissions, by moving each subfolder up to the top."""
    todo = [folder]
    names = (os.path.join(folder, f".removing-{os.urandom(8).hex()}") for _ in itertools.count())
    with contextlib.suppress(OSError):
        while todo:
            current = todo.pop()
            with os.scandir(current) as listing:
                entries = list(listing)
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                    continue
                try:
                    os.rmdir(entry.path)
                except OSError:
                    os.chmod(entry.path, 0o700)
                    todo.append(next(names))
                    os.rename(entry.path, todo[-1])
            if current != folder:
                os.rmdir(current)
        os.rmdir(folder)
