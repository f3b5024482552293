"""Isolation, in three rings: the whole server, the warm interpreters, and one program."""

import base64
import os
import resource
from typing import Any

from . import landlock, linux, view

_ABOUT_THE_MACHINE = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat")
# Without namespaces a program sees that these exist, and Python's mimetypes then insists on reading them.
_MIME_TYPES = ("/etc/mime.types", "/etc/httpd/conf/mime.types", "/etc/apache2/mime.types", "/usr/local/etc/mime.types")
_NOBODY_SPECIAL = 1000
_HOST_NAME = "sandbox"
_OWN_HOST_FILES = {"/etc/hosts": f"127.0.0.1 localhost {_HOST_NAME}\n", "/etc/nsswitch.conf": "hosts: files\n"}


class Jail:
    def __init__(self, setup: dict[str, Any]) -> None:
        linux.numbers.update(setup["kernel"]["calls"])
        self.namespaces: bool = setup["namespaces"]
        self.own_host: bool = setup["own_host"]
        self.memory_bytes: int = setup["limits"]["memory_bytes"]
        self.disk_bytes: int = setup["limits"]["disk_bytes"]
        self.asking_filter = linux.Filter(base64.b64decode(setup["kernel"]["asking_filter"]))
        self.lone_filter = linux.Filter(base64.b64decode(setup["kernel"]["lone_filter"]))
        self.readable = view.readable()
        self.covered = view.under_scratch(self.readable)
        self.rules: list[landlock.Rule] = []
        self.own_pid_namespace = -1
        self.landlock_abi: int = setup["landlock_abi"]
        try:
            self.landlock_abi = self.landlock_abi and landlock.abi(self.landlock_abi)
        except OSError:
            if not self.namespaces:
                raise
            self.landlock_abi = 0

    def unshare(self) -> None:
        """Leave the host's namespaces. The next child is the first process of the new pid namespace."""
        uid, gid = os.geteuid(), os.getegid()
        linux.call("unshare", linux.CLONE_NEWUSER, step="create a user namespace")
        inside = _NOBODY_SPECIAL
        for name, text in ("setgroups", "deny"), ("uid_map", f"{inside} {uid} 1"), ("gid_map", f"{inside} {gid} 1"):
            with open("/proc/self/" + name, "w") as file:
                file.write(text)
        others = linux.CLONE_NEWPID | linux.CLONE_NEWNET | linux.CLONE_NEWIPC | linux.CLONE_NEWUTS
        linux.call("unshare", others, step="create namespaces")
        linux.call("sethostname", _HOST_NAME.encode(), len(_HOST_NAME))

    def enter_root(self) -> None:
        linux.call("unshare", linux.CLONE_NEWNS, step="create a mount namespace")
        made = _OWN_HOST_FILES if self.own_host else {}
        view.enter_root(self.readable, made)
        self.readable += made
        self.own_pid_namespace = os.open("/proc/self/ns/pid", os.O_RDONLY)

    def fork_in(self, pid_namespace: int | None) -> int:
        """Fork a child in that pid namespace, or as the first process of a new one."""
        if pid_namespace is None:
            linux.call("unshare", linux.CLONE_NEWPID)
        else:
            linux.call("setns", pid_namespace, linux.CLONE_NEWPID)
        pid = -1
        try:
            pid = os.fork()
        finally:
            if pid:
                linux.call("setns", self.own_pid_namespace, linux.CLONE_NEWPID)
        return pid

    def confine_warm(self, folder: str) -> None:
        """Show warm-ups the files that programs will see, or they would remember fonts that no program can open."""
        move_home(view.WARM_HOME if self.namespaces else os.path.join(folder, "warm"))
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        _lower(resource.RLIMIT_CORE, 1)  # unlike 0, it also stops a core that is piped to a crash reporter
        if not self.namespaces:
            linux.drop_capabilities()
        if not self.landlock_abi:
            return
        self.rules = [landlock.rule(path, landlock.READ) for path in self.readable]
        self.rules += [landlock.rule(path, landlock.ALL) for path in view.DEVICES]
        if not self.namespaces:
            facts = *_ABOUT_THE_MACHINE, *filter(os.path.isfile, _MIME_TYPES)
            self.rules += [landlock.rule(path, landlock.READ) for path in facts]
            more = [landlock.rule("/proc", landlock.READ), landlock.rule(folder, landlock.ALL)]
            landlock.restrict(self.landlock_abi, self.rules + more)
            for fd, _ in more:
                os.close(fd)

    def furnish(self, folder: str, file_bytes: int) -> str:
        """Give this program an empty folder as its home, and return the path."""
        if self.namespaces:
            linux.call("unshare", linux.CLONE_NEWNS)
            # In a shared network, programs would reach each other's ports or abstract sockets.
            if self.own_host or self.landlock_abi < landlock.SCOPED_ABI:
                linux.call("unshare", linux.CLONE_NEWNET)
            if self.own_host:
                linux.start_loopback()
            view.mount_scratch(self.disk_bytes + file_bytes, self.covered)
            view.mount_own_proc()
            folder = "/tmp"
        move_home(folder)
        os.mkdir("work")
        os.chdir("work")
        return folder

    def confine_program(self, home: str, data_bytes: int) -> list[int]:
        """Take away all that a program must not have. Return the filter's listener, if the kernel gave one."""
        _lower(resource.RLIMIT_DATA, data_bytes + self.memory_bytes, spare=32 << 20)
        _lower(resource.RLIMIT_FSIZE, self.disk_bytes)
        _lower(resource.RLIMIT_NOFILE, 1024)
        if self.namespaces:
            linux.drop_capabilities()
            os.close(self.own_pid_namespace)
        if self.landlock_abi:
            # This one stays open: the kernel forgets an entry of /proc that nothing holds, and the rule with it.
            proc = os.open("/proc" if self.own_host else "/proc/self", os.O_PATH)
            rules = [*self.rules, (os.open(home, os.O_PATH), landlock.ALL)]
            if self.namespaces:
                rules += [(os.open(path, os.O_PATH), landlock.READ_FILE) for path in _ABOUT_THE_MACHINE]
            landlock.restrict(self.landlock_abi, [*rules, (proc, landlock.READ)])
            for fd, _ in rules:
                os.close(fd)
        try:
            return [self.asking_filter.apply(listen=True)]
        except OSError:  # a process has one listener at most, and a container manager may be it
            self.lone_filter.apply(listen=False)
            return []


def move_home(folder: str) -> None:
    if not os.path.isdir(folder):
        os.mkdir(folder, 0o700)
    os.chdir(folder)
    os.environ["HOME"] = os.environ["TMPDIR"] = folder


def use_spare_memory() -> None:
    """Make room to report that memory ran out."""
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))


def _lower(kind: int, limit: int, spare: int = 0) -> None:
    hard = resource.getrlimit(kind)[1]
    hard = limit + spare if hard == resource.RLIM_INFINITY else min(limit + spare, hard)
    resource.setrlimit(kind, (min(limit, hard), hard))
