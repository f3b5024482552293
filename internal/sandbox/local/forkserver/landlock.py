"""Landlock: which files a process may read and write, and whom it may signal."""

import os
import stat
import struct
from collections.abc import Iterable

from . import linux

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
READ = EXECUTE | READ_FILE | READ_DIR
ALL = -1
_OF_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
_RIGHTS_BY_ABI = (0, 13, 14, 15, 15, 16)
# From this version on, abstract sockets and signals stay among the processes that one restriction covers.
SCOPED_ABI = 6

Rule = tuple[int, int]


def abi(newest: int) -> int:
    """Return the version of Landlock to use, up to newest, or raise if there is none."""
    ask_version, step = 1, "Landlock is not available"
    version = min(newest, linux.call("landlock_create_ruleset", None, 0, ask_version, step=step))
    if version < 1:
        raise OSError(step)
    return version


def rule(path: str, rights: int) -> Rule:
    """Open a path, and return its descriptor with the rights that it can take."""
    fd = os.open(path, os.O_PATH)
    return fd, rights if stat.S_ISDIR(os.fstat(fd).st_mode) else rights & _OF_FILES


def restrict(version: int, rules: Iterable[Rule]) -> None:
    """Deny this process, and all that it starts, whatever the rules do not allow."""
    handled = (1 << _RIGHTS_BY_ABI[min(version, len(_RIGHTS_BY_ABI) - 1)]) - 1
    abstract_sockets_and_signals = 3
    attributes = struct.pack("QQQ", handled, 0, abstract_sockets_and_signals if version >= SCOPED_ABI else 0)
    ruleset = linux.call("landlock_create_ruleset", attributes, len(attributes), 0)
    path_beneath = 1
    for fd, rights in rules:
        linux.call("landlock_add_rule", ruleset, path_beneath, struct.pack("=Qi", rights & handled, fd), 0)
    linux.call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)
