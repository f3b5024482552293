"""A benchmark's result, as the binary reports it."""

import copy
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from steelyard import _binary

if TYPE_CHECKING:
    import pandas


class Result:
    """One benchmark's part of a run. The attributes are the fields of `steelyard report --json`."""

    def __init__(self, summary: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        self._fields = dict(fields)
        self.run: Path = Path(summary["run"]).resolve()
        self.benchmark: str = fields["benchmark"]
        self.version: str = fields["version"]
        self.protocol: str = fields["protocol"]
        self.model: str = fields["model"]
        self.metric: str = fields["metric"]
        self.n: int = fields["n"]
        self.score: float = fields["score"]
        self.stderr: float = fields["stderr"]
        self.ci95: tuple[float, float] = tuple(fields["ci95"])
        self.outcomes: dict[str, int] = fields["outcomes"]
        self.partial_credit: int = fields.get("partial_credit", 0)
        self.groups: dict[str, dict[str, dict[str, Any]]] = fields["groups"] or {}

    @cached_property
    def samples(self) -> list[dict[str, Any]]:
        """One row a sample and epoch, as in `steelyard export --format jsonl`."""
        # Not splitlines, which also splits at characters that JSON leaves in a string.
        lines = _binary.call(["export", str(self.run), "--format=jsonl"]).split("\n")
        return [row for row in map(json.loads, filter(None, lines)) if row["benchmark"] == self.benchmark]

    def samples_df(self) -> "pandas.DataFrame":
        """Return the samples as a DataFrame, with a column for each grouping."""
        return data_frame({**row.get("groups", {}), **row} for row in self.samples).drop(
            columns="groups", errors="ignore"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return every field, the diagnosis included."""
        return copy.deepcopy(self._fields)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.benchmark} {self.model}: {self.metric}={self.score:.4f}, n={self.n}>"

    def _repr_html_(self) -> str:
        return html_table([self])


def data_frame(rows: Iterable[Mapping[str, Any]]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as missing:
        raise ImportError("a DataFrame needs pandas: pip install pandas") from missing
    return pandas.DataFrame(list(rows))


def html_table(results: Iterable[Result]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    def lines(result: Result) -> Iterator[tuple[object, ...]]:
        def figures(estimate: Mapping[str, Any]) -> tuple[object, ...]:
            return estimate["n"], f"{estimate['score']:.2%}", "{:.1%} to {:.1%}".format(*estimate["ci95"])

        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in result.outcomes.items() if count)
        yield (f"{result.benchmark} ({result.protocol})", result.model, "all", *figures(result._fields), outcomes)
        for grouping, groups in result.groups.items():
            for name, estimate in groups.items():
                yield ("", "", f"{grouping}: {name}", *figures(estimate), "")

    head = row("th", ["Benchmark", "Model", "Group", "n", "Score", "95% interval", "Outcomes"])
    body = "".join(row("td", line) for result in results for line in lines(result))
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


R = TypeVar("R", bound=Result)


class ResultList(list[R]):
    """A list that a notebook shows as one table."""

    def _repr_html_(self) -> str:
        return html_table(self)


class ResultDict(dict[str, R]):
    """Results by benchmark, which a notebook shows as one table."""

    def _repr_html_(self) -> str:
        return html_table(self.values())


def results_of(summary: Mapping[str, Any] | None, kind: type[R]) -> ResultDict[R]:
    if summary is None:
        return ResultDict()
    return ResultDict({fields["benchmark"]: kind(summary, fields) for fields in summary["results"]})


def load(run: str | os.PathLike[str]) -> dict[str, Result]:
    """Read a stored run, complete or not, and return its results by benchmark."""
    return results_of(_binary.stored_summary(os.fspath(run)), Result)
