"""Checks the models that a caller names, and hands several to the binary."""

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from steelyard import _binary


def model_names(model: object) -> list[str]:
    """Return the names in a model or a list of them. None has none, and leaves the choice to the binary."""
    if model is None:
        return []
    names = [_name(one) for one in (model if isinstance(model, list | tuple) else [model])]
    if not names:
        raise _binary.UsageError("the list of models is empty")
    return names


def _name(model: object) -> str:
    name = model.value if isinstance(model, Enum) else os.fspath(model) if isinstance(model, os.PathLike) else model
    if not isinstance(name, str):
        raise _binary.UsageError(
            f'a model is a name, such as "openai/gpt-6-luna", not a {type(model).__name__}. To score a model that '
            'lives in Python, serve it and give api_url, or save its replies and name "replay:FILE"'
        )
    return name


def summarize_each(names: Sequence[str], args: Sequence[str], secrets: Mapping[str, str]) -> list[dict[str, Any]]:
    """Run the models in one command, so that they share the sandbox and one failing stops no other."""
    if len(names) < 2:
        return _binary.summarize([*args, *(f"--model={name}" for name in names)], secrets)
    # Each run's folder is named for its model, so models that end alike need names of their own.
    endings = [re.split(r"[/\\:]", name)[-1].casefold() for name in names]
    entries = [
        {"model": name} if endings.count(ending) == 1 else {"model": name, "name": f"{ending}-{place}"}
        for place, (name, ending) in enumerate(zip(names, endings, strict=True), 1)
    ]
    with tempfile.TemporaryDirectory() as private:
        listed = Path(private, "models.json")
        listed.write_text(json.dumps(entries, ensure_ascii=False), encoding="utf-8")
        return _binary.summarize([*args, f"--models={listed}"], secrets)
