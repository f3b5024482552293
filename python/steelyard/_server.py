"""A `steelyard serve` that belongs to this process, and ends with it."""

import os
import secrets
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence

from steelyard import _binary


class Server:
    """The server stops when its input closes. This process holds the other end, which even kill -9 closes."""

    def __init__(self, args: Sequence[str]) -> None:
        # Without a token, every user of this machine could run code in it.
        self.token = secrets.token_urlsafe()
        self._owner = os.getpid()
        self._errors: list[str] = []
        theirs, ours = os.pipe()
        self._lifeline = open(ours, "wb", buffering=0)  # noqa: SIM115
        _servers.add(self)
        with open(theirs, "rb") as stdin:
            self._process = subprocess.Popen(
                [_binary.find_binary(), "serve", "--port=0", "--stop-with-stdin", *args],
                env={**os.environ, "STEELYARD_SERVE_TOKEN": self.token},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                # An interrupt in a terminal or notebook is for Python alone.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._relay = threading.Thread(target=_relay, args=(self._process, self._errors), daemon=True)
        self._relay.start()
        self._finalizer = weakref.finalize(self, self._lifeline.close)
        try:
            assert self._process.stdout is not None
            with self._process.stdout as stdout:
                self.url = stdout.readline().strip()
        except BaseException:
            self.close()
            raise
        if not self.url:
            self.close()
            raise _binary._error(self._process.returncode, "".join(self._errors), "")

    def ended(self) -> str | None:
        if self._process.returncode is None or os.getpid() != self._owner:
            return None
        return f"the grading server ended with status {self._process.returncode}. {''.join(self._errors)}".strip()

    def close(self) -> None:
        self._finalizer()
        if os.getpid() == self._owner:
            self._relay.join()


def _relay(process: "subprocess.Popen[str]", errors: list[str]) -> None:
    assert process.stderr is not None
    with process.stderr:
        errors.append(_binary._relay(process.stderr))
    process.wait()


_servers: "weakref.WeakSet[Server]" = weakref.WeakSet()


def _disown() -> None:
    """A forked worker may use its parent's servers, but must not keep them alive."""
    for server in _servers:
        server._lifeline.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
