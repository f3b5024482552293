"""Finds and runs the steelyard binary."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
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
        """The run's folder, if it began, or the folder of several models' runs. `load` reads it."""


class UsageError(SteelyardError, ValueError):
    """A setting or an input file must be corrected."""


class RunError(SteelyardError):
    """The run failed, or some of its samples were not judged."""


class GateError(SteelyardError):
    """The run is complete, and scored under `fail_under`, or did not meet the gate of `compare`."""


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


def summarize(args: Sequence[str], secrets: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """Run `steelyard eval` and return each model's summary. A dry run has none, and is printed."""
    output = call(["eval", *args, "--json"], secrets)
    summaries = _summaries(output)
    if not summaries:
        print(json.loads(output)["dry_run"], end="")
    return summaries


def stored_report(args: Sequence[str], strict: bool = False) -> dict[str, Any]:
    """Return what a command says of stored runs, complete or not. If strict, any shortfall is an error."""
    status, output, message = _run([*args, "--json"], None)
    if status != 0 and (strict or not output):
        raise _error(status, message, output)
    report: dict[str, Any] = json.loads(output)
    for run in report.get("unreadable", []):
        warnings.warn(f"left out: {run['problem']}", stacklevel=3)
    return report


def write_report(args: Sequence[str], path: Path) -> None:
    """Have a command write a report of stored runs, complete or not."""
    before = path.stat() if path.exists() else None
    status, output, message = _run([*args, f"--out={path}"], None)
    # The status may tell of an incomplete run, and the file is replaced only once it is whole.
    if status != 0 and (not path.exists() or (before and os.path.samestat(before, path.stat()))):
        raise _error(status, message, output)


def _summaries(output: str) -> list[dict[str, Any]]:
    try:
        printed = json.loads(output)
    except ValueError:
        return []
    return [summary for summary in (printed if isinstance(printed, list) else [printed]) if "run" in summary]


def _error(status: int, message: str, output: str) -> SteelyardError:
    runs = [Path(summary["run"]).resolve() for summary in _summaries(output)]
    run = None if not runs else runs[0].parent if output.startswith("[") else runs[0]
    kind = {2: UsageError, 3: GateError}.get(status, RunError)
    return kind(message or f"steelyard ended with status {status}", run)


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
