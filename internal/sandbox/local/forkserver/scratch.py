"""The folder in which a server without namespaces keeps its programs' files."""

import contextlib
import fcntl
import itertools
import os
import tempfile

_PREFIX = "steelyard-sandbox-"
_LOCK = "/lock"


def create(parent: str) -> tuple[str, int]:
    """Return a new folder, and a descriptor that marks it as in use for as long as any process holds it."""
    folder = os.path.abspath(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    lock, path = tempfile.mkstemp(dir=folder)
    with contextlib.suppress(OSError):  # where files cannot be locked, no other server removes the folder
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.rename(path, folder + _LOCK)
    return folder, lock


def remove_abandoned(parent: str) -> None:
    """Remove the folders of this user's servers that were killed before they could."""
    with contextlib.suppress(OSError):
        for folder in [os.path.join(parent, name) for name in os.listdir(parent) if name.startswith(_PREFIX)]:
            with contextlib.suppress(OSError):  # it is in use, or no server's
                if os.lstat(folder).st_uid == os.geteuid() and not os.path.islink(folder):
                    with open(folder + _LOCK, "r+b") as lock:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        remove(folder)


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
