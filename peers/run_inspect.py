"""Inspect's own command line, with inspect_evals/ds1000 made to run without Docker.

Usage: run_inspect.py eval inspect_evals/ds1000 --sandbox local ...

Run it with HF_HUB_OFFLINE=1 in a folder that holds xlangai/DS-1000/test.jsonl, which the
datasets library then reads in place of the hub. Answers run, unconfined, on the first
`python` on PATH. The task's prompt, extraction and test are the release's, untouched.
"""

import importlib
from typing import Any

from inspect_ai._cli.main import main
from inspect_ai.util._sandbox.local import LocalSandboxEnvironment

CONTAINER_DIR = "/ds1000"


def relocated(path: str) -> str:
    """Map the container's folder to the sample's own, so that nothing is written at the root."""
    return "." + path.removeprefix(CONTAINER_DIR) if path.startswith(CONTAINER_DIR) else path


def do_without_docker() -> None:
    task: Any = importlib.import_module("inspect_evals.ds1000.ds1000")
    task.get_images_from_compose = lambda _: ["unused"]

    sandbox: Any = LocalSandboxEnvironment
    write_file, execute = sandbox.write_file, sandbox.exec
    sandbox.write_file = lambda self, file, contents: write_file(self, relocated(file), contents)
    sandbox.exec = lambda self, cmd, cwd, **options: execute(
        self, [relocated(word) for word in cmd], cwd=relocated(cwd), **options
    )


if __name__ == "__main__":
    do_without_docker()
    main()
