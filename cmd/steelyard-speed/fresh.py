"""The baseline for DS-1000: a new interpreter for each answer, as many at once as there are CPUs.

Usage: fresh.py PYTHON ANSWERS --every N --problems FILE

It follows the official protocol, shares no code with Steelyard, and isolates nothing.
"""

import argparse
import asyncio
import contextlib
import gzip
import json
import os
import re
import tempfile
from pathlib import Path

TIME_LIMIT = 120
PROOF = "reached-the-end"


def build_test(context: str, reply: str) -> str:
    answer = reply.split("</code>")[0].replace("```python", "")
    answer = re.split("```|\nEND SOLUTION", answer)[0].replace("<code>", "")
    test = f"{context}\ntest_execution({answer!r})\n"
    if "test_string(" in context:
        test += f"test_string({answer!r})\n"
    return test


async def survives(python: str, test: str, cpus: asyncio.Semaphore) -> bool:
    """Report whether the test ran to its end, which an exit status of 0 does not prove."""
    async with cpus:
        with tempfile.TemporaryDirectory() as folder:
            proof, nowhere = Path(folder, PROOF), asyncio.subprocess.DEVNULL
            source = f"{test}__import__('os').mkdir({str(proof)!r})"
            child = await asyncio.create_subprocess_exec(
                python, "-c", source, cwd=folder, stdin=nowhere, stdout=nowhere, stderr=nowhere
            )
            try:
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(child.wait(), TIME_LIMIT)
            finally:
                if child.returncode is None:
                    child.kill()
                    await child.wait()
            return proof.exists()


async def judge(python: str, answers: Path, problems: Path, every: int) -> None:
    cpus = asyncio.Semaphore(len(os.sched_getaffinity(0)))
    pairs = zip(
        gzip.decompress(problems.read_bytes()).splitlines(),
        filter(bytes.strip, answers.read_bytes().splitlines()),
        strict=False,
    )
    verdicts = {}
    for number, (problem, answer) in list(enumerate(pairs))[::every]:
        reply = json.loads(answer)["code"]
        context = json.loads(problem)["code_context"]
        test = build_test(context, reply[0] if isinstance(reply, list) else reply)
        verdicts[number] = asyncio.create_task(survives(python, test, cpus))
    for number, verdict in verdicts.items():
        print(json.dumps({"id": number, "correct": await verdict}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("answers", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--problems", type=Path, required=True)
    asyncio.run(judge(**vars(parser.parse_args())))
