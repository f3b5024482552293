"""Calls the service through verl and SandboxFusion's client, and writes what they made of it to answer.json."""

import base64
import json
import sys
from pathlib import Path

import sandbox_fusion
import steelyard
from omegaconf import OmegaConf
from verl.trainer.ppo.reward import get_custom_reward_fn
from verl.utils.reward_score import default_compute_score

found: dict[str, object] = {}
with steelyard.Grader("quiz.yaml", python=sys.executable) as grader:
    url = grader.url.replace("//", f"//steelyard:{grader.token}@")
    settings = {"path": "pkg://steelyard.rewards", "name": "compute_score", "reward_kwargs": {"url": url}}
    reward = get_custom_reward_fn(OmegaConf.create({"reward": {"custom_reward_function": settings}}))
    found["ours"] = [
        reward(data_source="quiz", solution_str=f"def f(): return {n}", ground_truth="q", extra_info={}) for n in (1, 2)
    ]

    doubling = {"inputs": ["2", "3"], "outputs": ["4", "6"]}
    found["theirs"] = [
        default_compute_score(
            "taco", f"```python\n{code}\n```", tests, sandbox_fusion_url=url + "/run_code", memory_limit_mb=1024
        )
        for code, tests in [
            ("print(2 * int(input()))", doubling),
            ("print(int(input()) ** 2)", doubling),
            ("print(2 * int(input())); 1 / 0", doubling),
            ("class Solution:\n    def double(self, n): return 2 * n", {**doubling, "fn_name": "double"}),
            ("n = 2", {"assert_case": ["assert n == 2", "assert n == 3"]}),
        ]
    ]

    def run(code: str, language: str = "python", **more: object) -> sandbox_fusion.RunCodeResponse:
        request = sandbox_fusion.RunCodeRequest(code=code, language=language, **more)
        return sandbox_fusion.run_code(request, endpoint=url, max_attempts=1)

    files = {"in": base64.b64encode(b"a").decode()}
    copied = run("open('out', 'w').write(open('in').read() + input())", stdin="b", files=files, fetch_files=["out"])
    found["file"] = base64.b64decode(copied.files["out"]).decode()
    names = sandbox_fusion.SummaryMapping(RunFailed="failed", RunTimeout="late")
    endings = [copied, run("exit(3)"), run("while True: pass", run_timeout=0.2)]
    found["endings"] = [sandbox_fusion.summary_run_code_result(ending, names) for ending in endings]
    try:
        run("int main() {}", language="cpp")
    except Exception as refusal:
        found["refused"] = "runs only the language" in str(refusal)
Path("answer.json").write_text(json.dumps(found))
