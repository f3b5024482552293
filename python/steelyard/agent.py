"""The react solver, under Inspect's names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

__all__ = ["AgentSubmit", "Solver", "react"]


@dataclass(frozen=True)
class Solver:
    """A solver of the binary's, and its parameters."""

    name: str
    params: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class AgentSubmit:
    """How the agent hands in its answer."""

    answer_only: bool = False
    """Score only the submitted text, and not the commentary before it."""


def react(*, submit: AgentSubmit | None = None, **params: object) -> Solver:
    """A tool loop with `python` and `submit`. The params are those of `-S`, such as max_turns."""
    if submit is not None:
        params["answer_only"] = submit.answer_only
    return Solver("react", params)
