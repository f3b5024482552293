"""Has BigCodeBench's own tool judge recorded replies, in two steps so that the second can be timed alone.

"extract TASKS REPLIES ID..." writes those tasks, and the code of their replies.
"judge" runs it, and writes verdicts.jsonl.
"""

import importlib
import json
import os
import sys


def extract(tasks_file: str, replies_file: str, *ids: str) -> None:
    files, cleaner = (importlib.import_module("bigcodebench." + name) for name in ("data.utils", "sanitize"))
    tasks = {task["task_id"]: task for task in files.stream_jsonl(tasks_file) if task["task_id"] in ids}
    samples = [
        {"task_id": reply["id"], "solution": cleaner.sanitize(reply["response"], tasks[reply["id"]]["entry_point"])}
        for reply in files.stream_jsonl(replies_file)
        if reply["id"] in tasks
    ]
    files.write_jsonl("tasks.jsonl", tasks.values())
    files.write_jsonl("samples.jsonl", samples)
    for name in "bigcodebench.evaluate", "matplotlib.pyplot":  # which fills the caches of bytecode and fonts
        importlib.import_module(name)


def judge() -> None:
    os.environ["BIGCODEBENCH_OVERRIDE_PATH"] = os.path.abspath("tasks.jsonl")  # read as the tool loads
    tool = importlib.import_module("bigcodebench.evaluate")
    # The split and the subset only label its report.
    tool.evaluate("any", "any", "samples.jsonl", execution="local", parallel=len(os.sched_getaffinity(0)), no_gt=True)
    with open("samples.jsonl") as samples, open("samples_eval_results.json") as results:
        code = {sample["task_id"]: sample["solution"] for sample in map(json.loads, samples)}
        judged = json.load(results)["eval"]
    with open("verdicts.jsonl", "w") as verdicts:
        for task, [result] in judged.items():
            print(json.dumps({"id": task, "code": code[task], "correct": result["status"] == "pass"}), file=verdicts)


if __name__ == "__main__":
    if sys.argv[1] == "extract":
        extract(*sys.argv[2:])
    else:
        judge()
