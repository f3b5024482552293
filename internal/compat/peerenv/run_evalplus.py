"""Has evalplus judge recorded replies, and writes verdicts.jsonl. Its expected outputs stay in XDG_CACHE_HOME."""

import importlib
import json
import os
import sys


def main(dataset: str, tasks_file: str, replies_file: str, least_seconds: str) -> None:
    os.environ[dataset.upper() + "_OVERRIDE_PATH"] = tasks_file  # read as evalplus loads
    data, judge, cleaner = (importlib.import_module("evalplus." + name) for name in ("data", "evaluate", "sanitize"))
    entry_points = {task["task_id"]: task["entry_point"] for task in data.utils.stream_jsonl(tasks_file)}
    samples = [
        {"task_id": reply["id"], "solution": cleaner.sanitize(reply["response"], entry_points[reply["id"]])}
        for reply in data.utils.stream_jsonl(replies_file)
        if reply["id"] in entry_points
    ]
    data.write_jsonl("samples.jsonl", samples)
    judge.evaluate(dataset, "samples.jsonl", parallel=len(os.sched_getaffinity(0)), min_time_limit=float(least_seconds))
    with open("samples_eval_results.json") as results, open("verdicts.jsonl", "w") as verdicts:
        for task, [result] in json.load(results)["eval"].items():
            base, plus = result["base_status"] == "pass", result["plus_status"] == "pass"
            print(
                json.dumps({"id": task, "code": result["solution"], "base": base, "plus": base and plus}), file=verdicts
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # or a thread of evalplus's sleeps for up to 20 s more
