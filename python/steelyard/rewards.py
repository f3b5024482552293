"""Reward functions for TRL and verl. An answer that could not be graded never gets a reward of 0 from them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from steelyard._binary import RunError, UsageError
from steelyard._grader import Grader, Verdict

_Completion = str | Sequence[Mapping[str, Any]]


class TRLReward:
    """A reward function for the `reward_funcs` of TRL's GRPOTrainer. The data set needs a column of problem ids.

    An error raises RunError. With skip_errors it gives None, which TRL takes to mean that the function does not apply.
    """

    def __init__(self, grader: Grader, *, id_column: str = "id", skip_errors: bool = False) -> None:
        self.grader, self.id_column, self.skip_errors = grader, id_column, skip_errors
        self.__name__ = "steelyard"  # its name in TRL's logs

    def __call__(
        self, prompts: object = None, completions: Sequence[_Completion] = (), **columns: Any
    ) -> list[float | None]:
        if self.id_column not in columns:
            raise UsageError(f"the data set has no column {self.id_column!r}; build it from Grader.prompts()")
        ids = columns[self.id_column]
        verdicts = self.grader.grade_many(zip(ids, map(_text, completions), strict=True))
        for id, verdict in zip(ids, verdicts, strict=True):
            if verdict.value is None and not self.skip_errors:
                raise _ungraded(id, verdict)
            if verdict.value is None:
                warnings.warn(str(_ungraded(id, verdict)), stacklevel=2)
        return [verdict.value for verdict in verdicts]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str | int,
    extra_info: object = None,
    *,
    url: str | None = None,
    token: str | None = None,
    **_: object,
) -> float:
    """verl's reward function. The data source names the benchmark, and the ground truth is the problem's id.

    The url, by default STEELYARD_SERVE_URL, is that of a running `steelyard serve`. An error raises RunError.
    """
    url = url or os.environ.get("STEELYARD_SERVE_URL")
    if not url:
        raise UsageError("start steelyard serve, and give its address as url in reward_kwargs or STEELYARD_SERVE_URL")
    verdict = Grader(data_source, url=url, token=token).grade(ground_truth, solution_str)
    if verdict.value is None:
        raise _ungraded(ground_truth, verdict)
    return verdict.value


def _text(completion: _Completion) -> str:
    """A conversation's answer is the model's last message."""
    if isinstance(completion, str):
        return completion
    replies = [message.get("content") for message in completion if message.get("role", "assistant") == "assistant"]
    content = replies[-1] if replies else None
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _ungraded(id: object, verdict: Verdict) -> RunError:
    return RunError(f"an answer to problem {id} could not be graded: {verdict.explanation}")
