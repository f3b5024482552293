"""Recompute Steelyard's statistics with statsmodels and SciPy, from exported rows.

Usage: check_statistics.py A.jsonl B.jsonl REPORT_OF_B.json COMPARISON.json
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm  # type: ignore[import-untyped]
from numpy.testing import assert_allclose
from scipy.stats import binomtest  # type: ignore[import-untyped]
from statsmodels.stats.proportion import proportion_confint  # type: ignore[import-untyped]

Record = dict[str, Any]


def fit(values: list[float], clusters: list[str]) -> Any:
    """Estimate a mean as the intercept of a regression with clustered errors."""
    groups = np.unique(clusters, return_inverse=True)[1]
    model = sm.OLS(values, np.ones(len(values)))
    return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)


def point(row: Record) -> float:
    return float(row["outcome"] == "correct")


def check_score(ours: Record, rows: list[Record]) -> None:
    theirs = fit([point(row) for row in rows], [row["cluster"] for row in rows])
    score, stderr = theirs.params[0], theirs.bse[0]
    assert_allclose([ours["n"], ours["score"], ours["stderr"]], [len(rows), score, stderr], rtol=1e-9)
    effective = min(len(rows), score * (1 - score) / stderr**2)
    wilson = proportion_confint(score * effective, effective, method="wilson")
    # A small group's interval leans towards the worst case, and so is a little wider.
    assert_allclose(ours["ci95"], wilson, atol=(0.02 if len(rows) >= 1000 else 0.25) * stderr)


def check_difference(ours: Record, pairs: list[tuple[Record, Record]]) -> None:
    changes = [point(b) - point(a) for a, b in pairs]
    clusters = [b["cluster"] for _, b in pairs]
    plain = fit(changes, clusters)
    padded = fit([*changes, 1, -1], [*clusters, "imaginary gain", "imaginary loss"])
    assert (ours["gained"], ours["lost"]) == (changes.count(1), changes.count(-1))
    assert_allclose(ours["delta"], plain.params[0], atol=1e-12)
    assert_allclose([*ours["ci95"], ours["p_value"]], [*padded.conf_int()[0], padded.pvalues[0]], rtol=1e-6)
    if len(pairs) >= 1000:
        assert_allclose(ours["ci95"], plain.conf_int()[0], atol=0.1 * plain.bse[0])
        sign_test = binomtest(ours["gained"], ours["gained"] + ours["lost"])
        assert_allclose(ours["p_value"], sign_test.pvalue, atol=0.03)


def main() -> None:
    texts = [Path(name).read_text(encoding="utf-8") for name in sys.argv[1:]]
    a, b = ([json.loads(line) for line in text.split("\n") if line] for text in texts[:2])
    report, comparison = (json.loads(text)["results"][0] for text in texts[2:])
    in_a = {row["id"]: row for row in a}
    check_score(report, b)
    check_difference(comparison, [(in_a[row["id"]], row) for row in b])
    for grouping, groups in report["groups"].items():
        for group, estimate in groups.items():
            rows = [row for row in b if row["groups"][grouping] == group]
            check_score(estimate, rows)
            check_difference(comparison["groups"][grouping][group], [(in_a[row["id"]], row) for row in rows])
            print(f"{grouping} {group} agrees")


if __name__ == "__main__":
    main()
