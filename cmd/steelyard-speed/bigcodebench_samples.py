"""Writes tasks and replies as BigCodeBench's own tool reads them, with the code that it extracts: FOLDER REPLIES."""

# mypy: disable-error-code="import-not-found, import-untyped"
import json
import sys
from importlib import import_module
from pathlib import Path

from bigcodebench.sanitize import sanitize

folder = Path(sys.argv[1])
replies = {row["id"]: row["response"] for row in map(json.loads, Path(sys.argv[2]).read_text().splitlines())}
with open(folder / "tasks.jsonl", "w") as tasks, open(folder / "samples.jsonl", "w") as samples:
    for task in json.loads((folder / "tasks.json").read_text()):
        key, columns = {"task_id": task["id"]}, task["metadata"]
        prompts = dict.fromkeys(("instruct_prompt", "complete_prompt"), task["question"])
        print(json.dumps({**key, **columns, **prompts, "canonical_solution": task["target"]}), file=tasks)
        print(json.dumps({**key, "solution": sanitize(replies[task["id"]], columns["entry_point"])}), file=samples)

# These fill the caches of bytecode and fonts before the tool is timed.
import_module("bigcodebench.evaluate")
import_module("matplotlib.pyplot")
