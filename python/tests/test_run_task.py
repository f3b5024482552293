import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from steelyard import RunError, UsageError, load, run_task
from steelyard.config import TaskConfig


def test_evalscope_example(server, charts):
    reports = run_task(
        task_cfg=TaskConfig(
            model="m",
            api_url=server.url,
            api_key="EMPTY_TOKEN",
            datasets=["chartqa"],
            limit=2,
            dataset_args={"chartqa": {"subset_list": ["human_test"], "local_path": charts}},
        )
    )
    report = reports["chartqa"]
    assert (report.score, report.num, report.metrics[0].name) == (0.5, 2, "relaxed_acc")
    assert [headers["Authorization"] for headers, _ in server.requests] == ["Bearer EMPTY_TOKEN"] * 2
    assert [(row["id"], row["outcome"]) for row in report.samples] == [("0", "correct"), ("1", "wrong")]
    report.to_json("out/report.json")
    assert json.loads(Path("out/report.json").read_text())["score"] == load(report.run)["chartqa"].score


def test_dicts_files_and_lists():
    config = {"model": "reference", "datasets": ["chartgen"], "dataset_args": {"chartgen": {}}, "limit": 2}
    Path("task.yaml").write_text("eval_type: mock_llm\ndatasets: [chartgen]\nlimit: 1\n")
    first, second = run_task([config, "task.yaml"])
    assert (first["chartgen"].score, second["chartgen"].outcomes["unparsed"]) == (1, 1)


def test_data_frames_and_notebook_table(server, charts):
    pytest.importorskip("pandas")
    server.reply = lambda _: {"content": "\u2028\nANSWER: 3"}
    args = {"chartqa": {"local_path": charts}}
    reports = run_task(TaskConfig(model="<script>", api_url=server.url, datasets=["chartqa"], dataset_args=args))
    samples = reports["chartqa"].samples_df()
    assert samples[samples.outcome == "correct"].subset.tolist() == ["human_test", "augmented_test"]
    assert reports["chartqa"].to_dataframe().Num.tolist() == [3, 3]
    for shown in (reports, reports["chartqa"]):
        html = shown._repr_html_()
        assert "<td>33.33%</td>" in html
        assert "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("settings", "suggestion"),
    [
        ({"dataset_arg": {}}, "dataset_args"),
        ({"dataset_args": {"chartqa": {"subset": []}}}, "subset_list"),
        ({"generation_config": {"max_token": 1}}, "max_tokens"),
        ({"dataset_args": {"chartqa": {"subset_list": ["human"]}}}, "human_test"),
    ],
)
def test_misspelt_keys(settings, suggestion):
    base = {"model": "reference", "datasets": ["chartqa"]}
    for make in (lambda: TaskConfig(**base, **settings), lambda: base | settings):
        with pytest.raises(UsageError, match=f'did you mean "{suggestion}"'):
            run_task(make())


def test_misspelt_attribute():
    with pytest.raises(UsageError, match='did you mean "limit"'):
        TaskConfig().limt = 3


def test_an_incomplete_run_raises_and_can_be_loaded():
    Path("replies.jsonl").write_text('{"id": "0", "response": "ANSWER: 1"}\n')
    with pytest.raises(RunError, match="incomplete") as raised:
        run_task(TaskConfig(model="replay:replies.jsonl", datasets=["chartgen"], limit=3))
    assert load(raised.value.run)["chartgen"].outcomes["error"] >= 2


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_interrupt_stops_the_run_cleanly(server):
    third_call, release = threading.Event(), threading.Event()

    def reply(_):
        if len(server.requests) == 3:
            third_call.set()
            release.wait()
        return {"content": "ANSWER: 3"}

    server.reply = reply
    config = {"model": "m", "api_url": server.url, "datasets": ["chartgen"], "limit": 9, "eval_batch_size": 1}
    config |= {"work_dir": "run", "no_timestamp": True}
    # A test that runs in the background inherits an ignored SIGINT.
    script = f"import signal, steelyard; signal.signal(2, signal.default_int_handler); steelyard.run_task({config})"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as python:
        assert third_call.wait(120)
        python.send_signal(signal.SIGINT)
        stderr = python.communicate()[1]
    release.set()

    assert "steelyard resume run" in stderr
    assert stderr.rstrip().endswith("KeyboardInterrupt")
    assert sum(row["response"] is not None for row in load("run")["chartgen"].samples) == 2
