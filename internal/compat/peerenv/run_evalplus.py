"""Has evalplus judge recorded replies, and writes verdicts.jsonl. Its expected outputs stay in XDG_CACHE_HOME."""

import importlib
import json
import os
import sys


def main(dataset: str, tasks_file: str, replies_file: str) -> None:
    os.environ[dataset.upper() + "_OVERRIDE_PATH"] = tasks_file  # read as evalplus loads
    # Its limit of 4 GiB also counts what its worker holds, and Mbpp/255's expected outputs alone fill most of that.
    os.environ["EVALPLUS_MAX_MEMORY_BYTES"] = str(9 << 30)
    data, judge, cleaner = (importlib.import_module("evalplus." + name) for name in ("data", "evaluate", "sanitize"))
    entry_points = {task["task_id"]: task["entry_point"] for task in data.utils.stream_jsonl(tasks_file)}
    samples = [
        {"task_id": reply["id"], "solution": cleaner.sanitize(reply["response"], entry_points[reply["id"]])}
        for reply in data.utils.stream_jsonl(replies_file)
        if reply["id"] in entry_points
    ]
    data.write_jsonl("samples.jsonl", samples)
    judge.evaluate(dataset, "samples.jsonl", parallel=len(os.sched_getaffinity(0)))
    with open("samples_eval_results.json") as results, open("verdicts.jsonl", "w") as verdicts:
        for task, [result] in json.load(results)["eval"].items():
            base, plus = result["base_status"] == "pass", result["plus_status"] == "pass"
            verdict = {"id": task, "code": result["solution"], "base": base, "correct": base and plus}
            print(json.dumps(verdict), file=verdicts)
    os.remove("samples_eval_results.json")  # or the next run here would reuse it


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # or a thread of evalplus's sleeps for up to 20 s more
