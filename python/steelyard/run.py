"""evalscope's `run_task`."""

import json
import os
import tempfile
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from steelyard import _binary
from steelyard._models import model_names, summarize_each
from steelyard._results import Result, ResultDict, data_frame, results_of
from steelyard.config import TaskConfig

if TYPE_CHECKING:
    import pandas

__all__ = ["Report", "TaskConfig", "run_task"]

Config = TaskConfig | Mapping[str, Any] | Namespace | str | os.PathLike[str]


class Metric(NamedTuple):
    name: str
    num: int
    score: float


class Report(Result):
    """A result that also answers to the commonest attributes of evalscope's report."""

    def __init__(self, summary: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        super().__init__(summary, fields)
        self.dataset_name: str = self.benchmark
        self.model_name: str = summary.get("tags", {}).get("model_id", self.model)
        self.num: int = self.n
        self.metrics: list[Metric] = [Metric(self.metric, self.n, self.score)]

    def to_dataframe(self) -> "pandas.DataFrame":
        """Return evalscope's table of scores, a row a subset. `samples_df` has the samples."""
        subsets = self.groups.get("subset") or {"default": {"n": self.n, "score": self.score}}
        common = {"Model": self.model_name, "Dataset": self.benchmark, "Metric": self.metric}
        return data_frame({**common, "Subset": name, "Num": s["n"], "Score": s["score"]} for name, s in subsets.items())

    def to_json(self, json_file: str | os.PathLike[str]) -> None:
        """Write `to_dict()` to a file."""
        path = Path(json_file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.to_dict(), indent=2, ensure_ascii=False), encoding="utf-8")


@overload
def run_task(task_cfg: Config) -> ResultDict[Report]: ...
@overload
def run_task(task_cfg: list[Any]) -> list[ResultDict[Report]]: ...
def run_task(task_cfg: Config | list[Any]) -> ResultDict[Report] | list[ResultDict[Report]]:
    """Run a TaskConfig, a dict or Namespace of its fields, or a YAML or JSON task file; or each of a list of them.

    Return the reports by data set, or a list of those for a list of configurations or of models.
    """
    if isinstance(task_cfg, list):
        return [run_task(config) for config in task_cfg]
    if isinstance(task_cfg, str | os.PathLike):
        return _reports(_binary.summarize([os.path.abspath(task_cfg)]))

    if isinstance(task_cfg, TaskConfig):
        settings = task_cfg.to_dict()
    else:
        settings = dict(vars(task_cfg) if isinstance(task_cfg, Namespace) else task_cfg)
    model = settings.pop("model", None)
    models = model_names(model)
    if len(models) == 1:
        settings["model"] = models.pop()
    secrets = {}
    if (key := settings.pop("api_key", None)) not in (None, "", "EMPTY"):
        secrets["STEELYARD_API_KEY"] = key
    with tempfile.TemporaryDirectory() as private:
        task_file = Path(private, "TaskConfig.json")
        task_file.write_text(json.dumps(settings, default=_plain), encoding="utf-8")
        return _reports(summarize_each(models, [str(task_file)], secrets), isinstance(model, list | tuple))


def _reports(summaries: list[dict[str, Any]], as_list: bool = False) -> ResultDict[Report] | list[ResultDict[Report]]:
    reports = [results_of(summary, Report) for summary in summaries]
    if as_list or len(reports) > 1:
        return reports
    return reports[0] if reports else ResultDict()


def _plain(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    raise _binary.UsageError(f"a task's settings are names, numbers, lists and dicts, not a {type(value).__name__}")
