"""The part of the host's files that programs see, and the root file system that holds just that."""

import os
import re
import sys

from . import linux
from .linux import MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, MS_REMOUNT

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/nix/store", "/sys/devices/system/cpu"),
)
_LINKS = {
    "/dev/shm": "../tmp",
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}
# Where a read-only path under /tmp is kept, so that it can be mounted again in each private /tmp.
_SPARE = "/.environment"
# Each program's /tmp covers this. The /tmp around it is read-only: OpenMP would otherwise leave a file there at
# every fork, named by a process id that programs in other pid namespaces have too, and abort on finding one.
WARM_HOME = "/tmp/.warm"


def readable() -> list[str]:
    """Return the system's libraries and this Python's installation, with no path inside another."""
    paths = {*_SYSTEM, *sys.path, sys.executable, getattr(sys.modules.get("sitecustomize"), "__file__", None) or ""}
    for prefix in {sys.prefix, sys.base_prefix}:
        if os.path.isdir(prefix + "/conda-meta"):
            paths.add(prefix)
        else:  # it may be /usr, or a project's folder
            paths.update(os.path.join(prefix, part) for part in ("bin", "lib", "lib64", "pyvenv.cfg"))
    paths = {os.path.normpath(path) for path in paths if os.path.isabs(path) and os.path.exists(path)}
    paths |= {os.path.realpath(path) for path in paths}
    paths -= {"/", "/tmp"}
    return sorted(path for path in paths if not any(path.startswith(other + "/") for other in paths))


def enter_root(paths: list[str], made: dict[str, str]) -> None:
    """Replace this mount namespace's root by a read-only one with only paths, the made files, devices and /proc."""
    linux.mount("", "/", "", MS_REC | linux.MS_PRIVATE)
    sources = {path: os.open(path, os.O_PATH) for path in (*paths, *DEVICES)}
    system_links = {path: os.path.realpath(path) for path in paths if path in _SYSTEM and os.path.islink(path)}
    root = "/tmp"
    linux.mount("tmpfs", root, "tmpfs", MS_NOSUID, "mode=755")
    for folder in ("/tmp", WARM_HOME, "/proc", "/dev", "/etc"):
        os.mkdir(root + folder)
    for path, text in made.items():
        with open(root + path, "w") as file:
            file.write(text)
    for path, target in _LINKS.items():
        os.symlink(target, root + path)
    for path, fd in sources.items():
        if path not in system_links:  # each mount is copied for every program, and a link is free
            _bind(f"/proc/self/fd/{fd}", root + path)
        if _in_scratch(path):
            _bind(f"/proc/self/fd/{fd}", root + _SPARE + path)
        os.close(fd)
    for path, target in system_links.items():
        os.makedirs(root + os.path.dirname(path), exist_ok=True)
        os.symlink(target, root + path)
    linux.mount("proc", root + "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
    os.chdir(root)
    linux.call("pivot_root", b".", b".")
    linux.call("umount2", b".", linux.MNT_DETACH)
    os.chdir("/")
    for point in _mount_points():
        if point != "/proc":
            locked = os.statvfs(point).f_flag & (MS_NODEV | MS_NOEXEC)
            linux.mount("", point, "", MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | locked)
    linux.mount("tmpfs", WARM_HOME, "tmpfs", MS_NOSUID | MS_NODEV)


def under_scratch(paths: list[str]) -> list[str]:
    return [path for path in paths if _in_scratch(path)]


def mount_scratch(size: int, covered: list[str]) -> None:
    """Mount an empty /tmp of that size, and in it the read-only paths that it covers."""
    linux.mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, f"size={size},nr_inodes={size // 4096 + 64}")
    for path in covered:
        _bind(_SPARE + path, path)


def mount_own_proc() -> None:
    linux.mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, "hidepid=2")


def _in_scratch(path: str) -> bool:
    return path.startswith(("/tmp/", "/dev/shm/"))


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
    linux.mount(source, target, "", MS_BIND | MS_REC)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as lines:
        escaped = [line.split()[4] for line in lines]
    return [os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), point)) for point in escaped]
