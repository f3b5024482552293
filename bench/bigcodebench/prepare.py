"""Gives a program the surroundings that it has under the makers' tool, as far as a test can notice them.

That tool guards its machine by changing how processes start and end. The sandbox needs no such guard,
but verdicts depend on it. Every name stays inside one function, because the answer shares this module.
"""


def _prepare(preloaded: str) -> None:
    import builtins
    import contextlib
    import io
    import os
    import signal
    import subprocess
    import sys
    from collections.abc import Callable
    from typing import Any

    for name in preloaded.split():
        __import__(name)
    globals().update(__name__="__test__", __file__="__test__.py", __doc__=None, os=os, sys=sys, environ=os.environ)
    vars(builtins).update(exit=None, quit=None)

    class Unreadable(io.StringIO):
        def read(self, *_: Any) -> Any:
            raise OSError("the tests give no standard input")

        readline = readlines = read

    sys.stdin = sys.stdout = sys.stderr = Unreadable()

    children: list[int] = []
    send_signal = os.kill

    def kill(pid: int, number: int) -> None:
        """A signal to another program's process, or to a group, is dropped with no exception."""
        if pid > 0:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send_signal(pid, number)

    def kill_children(_group: int, number: int) -> None:
        for pid in children:
            kill(pid, number)

    class Popen(subprocess.Popen[Any]):
        """Its output is piped unless it says otherwise, and a timeout ends the wait with no exception."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(preexec_fn=None, start_new_session=False)
            super().__init__(*args, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})
            children.append(self.pid)

        def communicate(self, *args: Any, **options: Any) -> Any:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return super().communicate(*args, **options)
            return None, None

        def kill(self) -> None:
            kill(self.pid, signal.SIGTERM)

    def unless(word: str, result: Callable[[Any], Any], function: Callable[..., Any]) -> Callable[..., Any]:
        """A command that holds the word does not run, and seems to succeed."""
        return lambda command, *args, **options: (
            result(command) if word in command else function(command, *args, **options)
        )

    def run(*args: Any, plain_run: Callable[..., Any] = subprocess.run, **options: Any) -> Any:
        if options.get("capture_output"):
            options.update(stdout=None, stderr=None)
        return plain_run(*args, **options)

    vars(subprocess).update(
        Popen=Popen,
        run=unless("kill", lambda command: subprocess.CompletedProcess(command, 0, b"", b""), run),
        call=unless("kill", lambda _: 0, subprocess.call),
        check_output=unless("ps", lambda _: b"", subprocess.check_output),
    )
    vars(os).update(
        dict.fromkeys(("execv", "execvp", "execvpe"), lambda *_: None),
        kill=kill,
        killpg=kill_children,
        system=unless("kill", lambda _: 0, os.system),
    )
