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


def oom_kills() -> int:
    """Return how many processes the kernel has killed for want of memory, or 0 if it does not say."""
    with contextlib.suppress(OSError), open("/proc/vmstat", "rb") as lines:
        return sum(int(line.split()[1]) for line in lines if line.startswith(b"oom_kill "))
    return 0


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
