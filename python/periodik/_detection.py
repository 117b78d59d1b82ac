"""One series in, one `Detection` out."""

from __future__ import annotations

import datetime
import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._columns import column, index_levels
from ._errors import UsageError, tell
from ._frames import is_a
from ._options import Columns, SeriesOptions, TableOptions, prepare, texts
from ._wrap import wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Candidate:
    """A period that was tried and turned down."""

    period: float
    period_label: str
    p_value: float
    reason: str


@dataclass(frozen=True)
class Period:
    """One period of a series. Lengths are in the `period_unit` of its `Detection`."""

    length: float
    label: str
    """The length for people, such as `1d` or `37.02`."""
    timedelta: datetime.timedelta | None
    """The length, if the times are timestamps or dates."""
    low: float
    """With `high`, a 95% interval for `length`."""
    high: float
    strength: float
    """The share of the detrended variance that this period explains."""
    p_value: float
    wanders: bool
    """Whether the beats run early and late, so that `length` is their mean."""
    jitter: float
    shape: list[float] = field(repr=False)
    """The mean cycle about its mean, in equal parts, less any shorter period that goes into it.

    It starts in January, on Monday or at midnight where it has one, and else with the series, or
    at the trough if its beats wander. Empty for text states.
    """


@dataclass(frozen=True, repr=False)
class Spectrum:
    """The periodogram, and the noise that it was judged against."""

    frequencies: list[float]
    """Cycles in each `period_unit`, ascending."""
    power: list[float]
    """The power at each frequency, in arbitrary units."""
    drift: list[float]
    """The power that noise which does not oscillate would have there."""

    def __repr__(self) -> str:
        return f"<periodik.Spectrum of {len(self.frequencies)} frequencies>"


@dataclass(frozen=True, repr=False)
class Detection:
    """The verdict on one series, with its evidence. In a notebook it draws itself.

    The attributes are the columns of `scan`, and the further keys of
    `periodik explain --format json`. What does not apply is None.
    """

    verdict: Literal["periodic", "drift", "noise", "constant", "too_short"]
    kappa: int | None
    """κ of the transition graph: 1 exactly when the verdict is `periodic`."""
    period: float | None
    """The strongest period, in `period_unit`."""
    period_unit: Literal["s", "time", "rows"]
    period_label: str | None
    """The period for people, such as `1d` or `37.02`."""
    period_samples: float | None
    """The period in sampling steps."""
    season_length: int | None
    """`period_samples` rounded, or 1 with no period: ready for STL or ARIMA."""
    periods: list[float]
    """Every distinct period, strongest first."""
    period_low: float | None
    """With `period_high`, a 95% interval for `period`."""
    period_high: float | None
    strength: float | None
    """The share of the detrended variance that the periods explain."""
    regularity: float | None
    """The share of the observed transitions that follow the orbit."""
    p_value: float | None
    """Against noise that does not oscillate, allowing for the search."""
    cycles: float | None
    points: int
    missing: float
    """The share of the grid that has no value."""
    note: str | None
    """What was repaired, or is doubtful."""
    season_lengths: list[int] | None
    """Every period in whole steps, shortest first: ready for MSTL."""
    amplitude: float | None
    """From trough to peak of the strongest cycle."""
    peak: str | None
    """When that cycle peaks, such as `Dec`, `Sat`, `14:30` or `25%`."""
    rejected: list[Candidate]
    state_kind: Literal["phase", "value", "stage"] | None
    state_period: float | None
    """The period at which the states were taken: the strongest, or else the best candidate."""
    state_sequence: list[int | None] | None
    stride: int | None
    """A move goes from position i of `state_sequence` to position i + `stride`."""
    counts: list[list[int]] | None
    """`counts[a][b]` is the number of moves from state a to state b."""
    moves: list[list[int]] | None
    """The same as `[a, b, count]`, for each move that was seen."""
    map: list[int] | None
    """Each state's dominant successor, or the state itself."""
    _source: tuple[_native.Table, str | None, dict[str, Any]] = field(compare=False)
    jitter: float | None = None
    """The standard deviation of the cycles' lengths over their mean; 0 for a strict clock."""

    @property
    def is_periodic(self) -> bool:
        """Whether the verdict is `periodic`."""
        return self.verdict == "periodic"

    @property
    def timedelta(self) -> datetime.timedelta | None:
        """The strongest period, if the times are timestamps or dates. A month is a mean one."""
        return self._elapsed(self.period)

    @property
    def components(self) -> list[Period]:
        """Each of `periods` with its own interval, strength and shape."""
        found = zip(self._report["detection"]["periods"], self._report["shapes"], strict=True)
        return [
            Period(
                **period,
                label=shape["label"],
                timedelta=self._elapsed(period["length"]),
                shape=shape["heights"],
            )
            for period, shape in found
        ]

    @property
    def spectrum(self) -> Spectrum | None:
        """The periodogram, where one was taken."""
        spectrum = self._report["detection"]["spectrum"]
        return None if spectrum is None else Spectrum(**spectrum)

    @cached_property
    def _report(self) -> Any:
        # As text a spectrum costs more than the search, so it is made only when asked for.
        return json.loads(_native.report(*self._source))

    def _elapsed(self, length: float | None) -> datetime.timedelta | None:
        if length is None or self.period_unit != "s":
            return None
        return datetime.timedelta(seconds=length)

    def describe(self) -> str:
        """A few sentences that say why, as `periodik explain` prints them."""
        return "\n".join(self._explain().sentences())

    def to_svg(self) -> str:
        """The series with its fit, the folded cycle, the spectrum and the transition graph."""
        return self._explain().svg()

    def to_png(self) -> bytes:
        """The picture of `to_svg`, as a PNG file's bytes."""
        return self._explain().png()

    def to_html(self) -> str:
        """A self-contained page with the picture and the evidence."""
        return self._explain().html()

    def to_dot(self) -> str:
        """The transition graph, for Graphviz."""
        return self._explain().dot()

    def _explain(self) -> _native.Explanation:
        return _native.Explanation(*self._source)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        shown = ["verdict", "kappa"]
        if self.is_periodic:
            shown += ["period_label", "periods", "period_unit", "strength"]
        values = {name: getattr(self, name) for name in [*shown, "p_value", "points", "note"]}
        parts = [f"{name}={_brief(value)}" for name, value in values.items() if value is not None]
        return f"Detection({', '.join(parts)})"


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(f'{length:.8g}' for length in value)}]"
    return f"{value:.3g}" if isinstance(value, float) else repr(value)


def detect(values: Any, time: Any = None, **options: Unpack[SeriesOptions]) -> Detection:
    """Judges one series.

    >>> found = detect([0, 0, 0, 9] * 25)
    >>> found.verdict, found.period
    ('periodic', 4.0)

    Args:
        values: A list, a NumPy or Arrow array, or a pandas or Polars Series, of numbers or of
            text states. None, NaN and infinities are gaps. With `events=True`, the times of the
            events.
        time: When each value was taken: timestamps, dates or numbers, in any order and at any
            spacing. By default the index of a pandas Series if it holds times, and else the order
            of the values.
        **options: `min_period`, `max_period`, `period`, `alpha`, `tz`, `time_unit`,
            `date_format`, `events`, `no_time`, `since`, `until`, `counter`, `gauge` and
            `thorough`, as for `scan`.

    Raises:
        UsageError: If an option makes no sense, or `time` and `values` differ in length.
        DataError: If the times cannot be read.
    """
    if options.get("events"):
        columns = [("time", column(values if time is None else time, "the times"), False)]
        given = prepare(SeriesOptions, options, time="time")
    else:
        columns, names = _columns_of(values, time)
        given = prepare(SeriesOptions, options, **names)
    if len(columns[-1][1]) == 0:
        # A table with no rows holds no series, so one gap stands in for the empty one.
        columns, given = [("value", column([math.nan], "the values"), False)], {"time": []}
    table = _native.Table.from_columns(columns)
    return _judge(table, None, {"threads": 1, **given, "id": []})


def _columns_of(
    values: Any, time: Any
) -> tuple[list[tuple[str, _native.Column, bool]], dict[str, Any]]:
    """The table for one series, and the options that name its columns."""
    labels = values.index if is_a(values, "pandas", "Series") else None
    taken = ["time", *([] if labels is None else map(str, labels.names))]
    name = getattr(values, "name", None)
    name = name if isinstance(name, str) and name.strip() else "value"
    while name in taken:
        name += "_"
    cells = column(values, "the values")
    if time is None:
        levels = [] if labels is None else index_levels(labels, [name])
        index = [(level, column(own, "the index"), mark) for level, own, mark in levels]
        return [*index, (name, cells, False)], {"value": name}
    times = column(time, "time")
    if len(times) != len(cells):
        raise UsageError(
            f"there are {len(times)} times but {len(cells)} values; each value needs one time"
        )
    return [("time", times, False), (name, cells, False)], {"value": name, "time": "time"}


def explain(
    frame: Any,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    *,
    series: object = None,
    **options: Unpack[TableOptions],
) -> Detection:
    """Judges one series of a frame, and gives its evidence.

    Args:
        frame, id, time, value, **options: As for `scan`.
        series: The series' id, or a tuple for several id columns. It may be left out if the
            frame holds only one series.

    Raises:
        UsageError: As for `scan`, and if there is no such series.
        DataError: If the series cannot be judged.
    """
    given = prepare(TableOptions, options, id=id, time=time, value=value)
    rows, chosen = wrap(frame), None if series is None else ",".join(texts(series))
    return _judge(rows.table, chosen, rows.named(given))


def _judge(table: _native.Table, series: str | None, options: dict[str, Any]) -> Detection:
    # The ids are no part of a Detection, so their names need not differ from its own.
    prefix = "periodik:"
    text, remarks = _native.explain(table, series, {**options, "prefix": prefix})
    tell(remarks, depth=2)
    found = {name.removeprefix(prefix): value for name, value in json.loads(text).items()}
    found["rejected"] = [Candidate(**candidate) for candidate in found["rejected"]]
    found["_source"] = (table, series, {**options, "prefix": prefix})
    return Detection(**{name: found[name] for name in Detection.__dataclass_fields__})
