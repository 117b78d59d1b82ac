"""What the transformers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from .._options import Length, SeriesOptions, prepare


class Search(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer whose parameters are options of `periodik.scan`. None keeps the default."""

    def __init__(
        self,
        *,
        period: Length | Sequence[Length] | None = None,
        min_period: Length | None = None,
        max_period: Length | None = None,
        alpha: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.period = period
        self.min_period = min_period
        self.max_period = max_period
        self.alpha = alpha
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> dict[str, Any]:
        names = ("period", "min_period", "max_period", "alpha", "threads")
        return prepare(SeriesOptions, {name: getattr(self, name) for name in names})

    def _numbers(self, X: Any, *, reset: bool) -> Any:
        kinds = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan")
