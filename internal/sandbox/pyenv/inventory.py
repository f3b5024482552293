"""Prints, as one line of JSON, the installed version of each pinned package.

It runs on any Python 3.8 or later, in a sandbox or outside one, and imports
none of the packages.
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import sys
from importlib import metadata

# conda-forge's name and PyPI's, where dropping an affix does not lead from one to the other.
PYPI_NAMES = {"pytorch": "torch", "pytables": "tables", "opencv": "opencv-python"}


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def distributions() -> dict[str, str]:
    """Of two copies of a distribution, the first on the path is the one imported."""
    found: dict[str, str] = {}
    for distribution in metadata.distributions():
        fields = distribution.metadata
        if fields and "Name" in fields:
            found.setdefault(normalize(fields["Name"]), fields["Version"])
    return found


def conda_builds() -> list[str]:
    try:
        names = os.listdir(os.path.join(sys.prefix, "conda-meta"))
    except OSError:
        return []
    return sorted(name[: -len(".json")] for name in names if name.endswith(".json") and name.count("-") >= 2)


def installed_version(name: str, pypi: dict[str, str], conda: dict[str, str]) -> str:
    """Trusts Python's own metadata first, since pip replaces a package without telling conda."""
    if name == "python":
        return platform.python_version()
    bare = re.sub(r"^(py|python)-|-(base|core|cpu)$", "", name)
    bare = PYPI_NAMES.get(bare, bare)
    for candidate in (name, bare, bare + "-cpu"):
        if candidate in pypi:
            return pypi[candidate]
    return conda.get(name, "")


def main() -> None:
    specs = (os.environ.get("STEELYARD_RECIPE_PINS") or os.environ["STEELYARD_PINS"]).split()
    names = [re.split(r"[=<>!~]", spec)[0].lower() for spec in specs]
    pypi, builds = distributions(), conda_builds()
    conda = {normalize(name): version for name, version, _ in (build.rsplit("-", 2) for build in builds)}
    everything = json.dumps([sys.version, sorted(pypi.items()), builds])
    report = {
        "packages": specs,
        "installed": {name: installed_version(normalize(name), pypi, conda) for name in names},
        "python": platform.python_version(),
        "executable": sys.executable,
        "digest": hashlib.sha256(everything.encode()).hexdigest()[:16],
    }
    print(json.dumps(report, separators=(",", ":")))


main()
