"""Takes the cycles out of series, and puts them back."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_array, check_is_fitted

from .. import _native
from .._columns import column
from .._errors import PeriodikWarning, UsageError, tell
from .._frames import is_a
from .._matrix import column_of
from .._options import Length
from .._tables import Model
from ._search import Search

# With fewer series than this, a matrix that is wider than it is long may well be meant so.
_MANY_SERIES = 32


class Deseasonalizer(OneToOneFeatureMixin, Search):  # type: ignore[misc]
    """Subtracts the cycles that `fit` found in each series. `inverse_transform` adds them again.

    The level, the trend and the noise stay, and a series with no period is not changed.

    A pandas index of times, dates, durations or numbers says when each value was taken. With none,
    an `X` as long as the fitted one is at the same steps, and any other follows straight on from
    it, as a test set or a forecast does; `start` overrules that.

    Args:
        axis: The axis along which time runs. With 0 each column is a series, as for a scaler or a
            target. With 1 each row is, as for `PeriodFeatures`, and must stay the same series.
        period, min_period, max_period, alpha, threads: As for `periodik.scan`.

    Attributes:
        seasonal_: What the cycles add to each value of the fitted `X`.
    """

    def __init__(
        self,
        *,
        axis: int = 0,
        period: Length | Sequence[Length] | None = None,
        min_period: Length | None = None,
        max_period: Length | None = None,
        alpha: float | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(
            period=period,
            min_period=min_period,
            max_period=max_period,
            alpha=alpha,
            threads=threads,
        )
        self.axis = axis

    def fit(self, X: Any, y: object = None) -> Deseasonalizer:
        """Learns the cycles of each series."""
        if self.axis not in (0, 1):
            raise UsageError(f"axis must be 0 or 1, not {self.axis!r}")
        series = self._by_row(self._numbers(X, reset=True))
        count, steps = series.shape
        index = self._index(X)
        self._times: Any = np.arange(steps) if index is None else index
        rows = self._table(series, self._times)
        # A counter's cycle is that of its rise, which cannot be subtracted from its values.
        options = self._options() | self._roles() | {"gauge": True}
        found, remarks = _native.annotate(rows, options)
        tell(remarks)
        cycles = column_of(found, "seasonal").reshape(count, steps)
        # A series that cannot be fitted has no cycle to take out.
        self.seasonal_ = self._by_row(np.nan_to_num(cycles))
        self._model = Model(_native.fit(rows, options)[0])
        if count >= _MANY_SERIES and count > steps and not self.seasonal_.any():
            warnings.warn(
                f"found no cycle in {count} series of {steps} values; if time runs along the other "
                f"axis, set axis={1 - self.axis}",
                PeriodikWarning,
                stacklevel=2,
            )
        return self

    def transform(self, X: Any, start: int | None = None) -> Any:
        """Gives `X` less its cycles. Its first value is `start` steps after the fitted first."""
        check_is_fitted(self)
        numbers = self._numbers(X, reset=False) if self.axis == 0 else _floats(X)
        return numbers - self._cycles(X, numbers, start)

    def inverse_transform(self, X: Any, start: int | None = None) -> Any:
        """Gives `X` with the cycles added. `start` is as for `transform`."""
        check_is_fitted(self)
        numbers = _floats(X)
        return numbers + self._cycles(X, numbers, start)

    def _cycles(self, X: Any, numbers: Any, start: int | None) -> Any:
        fitted = self._by_row(self.seasonal_)
        count, steps = self._by_row(numbers).shape
        if count != len(fitted):
            raise UsageError(f"X has {count} series, but {len(fitted)} were fitted")
        times = self._times_of(X, steps, start)
        own, wanted = _ticks(self._times), _ticks(times)
        order = np.argsort(own, kind="stable")
        nearest = order[np.searchsorted(own, wanted, sorter=order).clip(max=len(own) - 1)]
        cycles, is_new = fitted[:, nearest], own[nearest] != wanted
        if is_new.any():
            # With no values the model learns nothing from these rows, and only forecasts them.
            rows = self._table(np.full((count, is_new.sum()), np.nan), times[is_new])
            threads = {} if self.threads is None else {"threads": self.threads}
            found, _ = self._model._fitted.annotate(rows, threads | self._roles())
            cycles[:, is_new] = np.nan_to_num(column_of(found, "seasonal").reshape(count, -1))
        return self._by_row(cycles)

    def _times_of(self, X: Any, steps: int, start: int | None) -> Any:
        index, own = self._index(X), self._times
        is_dated = _clock(own) is not None
        if start is None and index is not None:
            if _clock(index) != _clock(own) or _has_zone(index) != _has_zone(own):
                raise UsageError(f"X has an index of {index.dtype}, but {own.dtype} was fitted")
            return index
        if start is None and steps == len(own):
            return own
        start = len(own) if start is None else start
        if not isinstance(start, int | np.integer) or start < 0:
            raise UsageError(f"start must be a whole number of steps from 0, not {start!r}")
        if start + steps <= len(own):
            return own[start : start + steps]
        if is_dated and len(own) > 2 and (step := own.freq or own.inferred_freq):
            import pandas as pd

            spaced = pd.date_range if _clock(own) == "M" else pd.timedelta_range
            return spaced(own[0], periods=start + steps, freq=step)[start:]
        if not is_dated:
            gaps = np.diff(own) if len(own) > 1 else np.ones(1, own.dtype)
            # Fractions such as 0.1 are evenly spaced only but for rounding.
            is_whole = own.dtype.kind == "i"
            if np.allclose(gaps, gaps[0], rtol=0 if is_whole else 1e-6, atol=0):
                gap = gaps[0] if is_whole else gaps.mean()
                return own[0] + gap * np.arange(start, start + steps)
        raise UsageError("the fitted times are not evenly spaced, so X needs an index of its own")

    def _index(self, X: Any) -> Any:
        """The times that a pandas frame gives, if any."""
        if not is_a(X, "pandas", "DataFrame"):
            return None
        import pandas as pd

        index = X.axes[self.axis]
        if isinstance(index, pd.PeriodIndex):
            return index.to_timestamp()
        if index.inferred_type in ("date", "datetime"):
            # Objects may each have their own offset, and are all put in the first one's zone.
            return pd.to_datetime(index, utc=True).tz_convert(getattr(index[0], "tzinfo", None))
        if _clock(index):
            return index
        kind = {"i": np.int64, "u": np.int64, "f": np.float64}.get(index.dtype.kind)
        return None if kind is None else index.to_numpy(kind)

    def _by_row(self, matrix: Any) -> Any:
        return matrix.T if self.axis == 0 else matrix

    def _roles(self) -> dict[str, Any]:
        unit = {} if _clock(self._times) else {"time_unit": "none"}
        return {"id": ["series"], "time": ["time"], "value": ["value"], **unit}

    @staticmethod
    def _table(series: Any, times: Any) -> _native.Table:
        ids, steps = np.indices(series.shape).reshape(2, -1)
        columns = {"series": ids, "time": times[steps], "value": series.ravel()}
        return _native.Table.from_columns([(n, column(c, n), False) for n, c in columns.items()])


def _floats(X: Any) -> Any:
    return check_array(X, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")


def _clock(times: Any) -> str | None:
    """NumPy's letter for timestamps or for durations, and None for plain numbers."""
    return str(times.dtype.kind) if times.dtype.kind in "Mm" else None


def _has_zone(times: Any) -> bool:
    return getattr(times, "tz", None) is not None


def _ticks(times: Any) -> Any:
    return np.asarray(times.tz_convert(None) if _has_zone(times) else times)
