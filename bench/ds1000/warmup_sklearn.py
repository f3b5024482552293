"""Remembers each estimator's parameter names, which scikit-learn reads from its constructor at every clone."""

# mypy: disable-error-code="import-not-found, import-untyped"
from typing import Any

import sklearn
from sklearn.base import BaseEstimator

if sklearn.__version__ == "1.4.0":
    read_names = BaseEstimator._get_param_names.__func__
    known: dict[object, list[str]] = {}

    def _get_param_names(cls: Any) -> list[str]:
        if cls.__init__ not in known:
            known[cls.__init__] = read_names(cls)
        return list(known[cls.__init__])

    BaseEstimator._get_param_names = classmethod(_get_param_names)
