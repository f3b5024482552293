"""Finds and runs the steelyard binary."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import IO, Any

_ERROR_PREFIX = "steelyard: error: "
_NAME = "steelyard.exe" if sys.platform == "win32" else "steelyard"


class SteelyardError(Exception):
    """The binary failed. The message is its own."""

    def __init__(self, message: str, run: Path | None = None) -> None:
        super().__init__(message)
        self.run = run
        """The run's folder, if it began: `load` reads it, and `steelyard resume` continues it."""


class UsageError(SteelyardError, ValueError):
    """A setting or an input file must be corrected."""


class RunError(SteelyardError):
    """The run failed, or some of its samples were not judged."""


class GateError(SteelyardError):
    """The run is complete, and scored under `fail_under`."""


def find_binary() -> str:
    """Return the path of the binary: STEELYARD_BINARY, else the one installed with this package, else PATH's."""
    if chosen := os.environ.get("STEELYARD_BINARY"):
        if found := shutil.which(chosen):
            return found
        raise SteelyardError(f"STEELYARD_BINARY names {chosen}, which is not a program")
    candidates = [Path(__file__).parent.parent / "bin" / _NAME]  # where pip install --target puts it
    with contextlib.suppress(metadata.PackageNotFoundError):
        candidates += [Path(file.locate()) for file in metadata.files("steelyard") or [] if file.name == _NAME]
    for path in candidates:
        if path.is_file():
            return str(path.resolve())
    if on_path := shutil.which(_NAME):
        return on_path
    raise SteelyardError("the steelyard binary is missing; install the package again, or set STEELYARD_BINARY")


def call(args: Sequence[str], secrets: Mapping[str, str] | None = None) -> str:
    """Run a command and return its output. Secrets are passed as variables, which other users cannot list."""
    status, output, message = _run(args, secrets)
    if status != 0:
        raise _error(status, message, output)
    return output


def summarize(args: Sequence[str], secrets: Mapping[str, str] | None = None) -> dict[str, Any] | None:
    """Run `steelyard eval` and return its summary. A dry run has none, and is printed."""
    output = call(["eval", *args, "--json"], secrets)
    summary = _summary(output)
    if summary is None:
        print(json.loads(output)["dry_run"], end="")
    return summary


def stored_summary(run: str) -> dict[str, Any]:
    """Return the summary of a run, complete or not."""
    status, output, message = _run(["report", "--json", "--", run], None)
    summary = _summary(output)
    if summary is None:
        raise _error(status, message or f"{run} is not one run", output)
    return summary


def _summary(output: str) -> dict[str, Any] | None:
    try:
        summary = json.loads(output)
    except ValueError:
        return None
    return summary if isinstance(summary, dict) and "run" in summary else None


def _error(status: int, message: str, output: str) -> SteelyardError:
    summary = _summary(output)
    kind = {2: UsageError, 3: GateError}.get(status, RunError)
    return kind(message or f"steelyard ended with status {status}", Path(summary["run"]).resolve() if summary else None)


def _run(args: Sequence[str], secrets: Mapping[str, str] | None) -> tuple[int, str, str]:
    # In a group of its own, the binary gets one interrupt. A second, from the terminal, would end it at once.
    if sys.platform == "win32":
        flags, stop = subprocess.CREATE_NEW_PROCESS_GROUP, signal.CTRL_BREAK_EVENT
    else:
        flags, stop = 0, signal.SIGINT
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(
            [find_binary(), *args],
            env={**os.environ, **(secrets or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=flags,
        ) as process,
    ):
        assert process.stderr is not None
        try:
            message = _relay(process.stderr)
            status = process.wait()
        except BaseException:
            process.send_signal(stop)
            try:
                _relay(process.stderr)  # it says how to continue
                process.wait()
            finally:
                process.kill()
            raise
        output.seek(0)
        return status, output.read(), message


def _relay(stderr: IO[str]) -> str:
    """Copy progress to sys.stderr, where a notebook shows it, and return the closing error."""
    for line in stderr:
        if line.startswith(_ERROR_PREFIX):
            return (line.removeprefix(_ERROR_PREFIX) + stderr.read()).strip()
        print(line, end="", file=sys.stderr, flush=True)
    return ""
