"""From series to features."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from .._errors import DataError
from .._tables import scan
from ._search import Search

# Each is 0 where the scan has a null, so that any estimator can take them.
_MEASURES = ("period", "season_length", "strength", "regularity", "amplitude", "jitter", "cycles")
_NAMES = ("is_periodic", "is_drift", "period_count", "p_value", *_MEASURES)


class PeriodFeatures(Search):
    """Turns each row, which is one evenly spaced series, into features of its periods.

    The features are `is_periodic`, `is_drift`, `period_count`, and `periodik.scan`'s `p_value`,
    `period`, `season_length`, `strength`, `regularity`, `amplitude`, `jitter` and `cycles`. What
    does not apply is 0, or 1 for `p_value`. NaN is a gap, and pads a shorter series. Each row is
    judged on its own, so `fit` learns nothing but the width.

    Args:
        period, min_period, max_period, alpha, threads: As for `periodik.scan`, in steps.
    """

    def fit(self, X: Any, y: object = None) -> PeriodFeatures:
        """Checks `X`, of shape (series, steps), and the parameters."""
        scan(self._numbers(X, reset=True)[:0], **self._options())
        return self

    def transform(self, X: Any) -> Any:
        """Gives the features of each row."""
        check_is_fitted(self)
        found = scan(self._numbers(X, reset=False), **self._options())
        for row in found[found["verdict"] == "error"][:1]:
            raise DataError(f"cannot judge row {row['row']}: {row['note']}")
        return np.column_stack(
            [
                found["verdict"] == "periodic",
                found["verdict"] == "drift",
                [len(periods) for periods in found["periods"]],
                np.nan_to_num(found["p_value"], nan=1.0),
                *(np.nan_to_num(found[name]).clip(0) for name in _MEASURES),
            ]
        )

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the features."""
        # The mixin's method checks `input_features` against those that were fitted.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(_NAMES, dtype=object)
