"""Every series of a frame: `scan`, `cycles`, `segment`, `annotate`, `alerts`, and models."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import _native
from ._errors import tell
from ._options import (
    AlertOptions,
    AnnotateOptions,
    Columns,
    FitOptions,
    ResultOptions,
    ScanOptions,
    prepare,
)
from ._wrap import wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

FrameT = TypeVar("FrameT")


def scan(
    frame: FrameT,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[ResultOptions],
) -> FrameT:
    """Judges every series of a frame, and gives a row for each, sorted by id.

    The columns are those of `periodik scan`. A series that cannot be judged gets the verdict
    `error`, with the cause in `note`. What was inferred goes to the logger `periodik`, at INFO.

    Args:
        frame: A pandas, Polars, PyArrow or DuckDB frame, in long or wide form, with its rows in
            any order. The same kind comes back. The levels of a pandas index count as columns.
            A 2-D NumPy array holds one series in each row, and gives a structured array.
        id: The columns that tell series apart. Inferred by default.
        time: The column of timestamps, dates or numbers. Inferred by default.
        value: The columns to scan; text is read as states. By default `y` or `value` if there
            is one, and else every other numeric column.

    Keyword Args:
        no_id: Take all the rows as one series.
        no_time: Take the order of the rows as time.
        time_unit: Read a numeric time as an epoch in `s`, `ms`, `us` or `ns`, as a spreadsheet's
            serial dates (`excel`), or as plain numbers (`none`).
        across: Whether time runs across the columns. By default it does if they are headed by
            dates, months, hours or steps.
        date_format: How text dates are written: `dmy`, `mdy`, `ymd`, or such as `%d/%m/%Y`.
        events: The rows are the times of events, and have no value.
        tz: The zone whose wall clock the data may follow. By default the column's own.
        since, until: Use only the rows from and up to a time, or a duration back from each
            series' latest row.
        counter, gauge: The values are, or are not, running totals. By default a guess for each.
        min_period, max_period: The range to search, each a number in the time's unit, a
            timedelta, or text such as `90m`, `1mo` or `12steps`. By default two steps to half
            the span.
        period: One period or several to test, in place of a search.
        alpha: The chance to allow of finding a period where there is none (0.01).
        thorough: Fit a ring to every series, and not only where a cheap screen suggests one.
        threads: How many threads to use (all cores). It never changes a result.
        memory: Bytes, or text such as `4GiB`, for regrouping rows before a temporary file is used.
        prefix: Goes in front of the name of every column that is added.
        only: One verdict or several; only the rows that have one of them are given.
        sort: The column to sort by: least first, but for `strength`, `amplitude` and
            `regularity`. Add `:asc` or `:desc` to choose.

    Raises:
        UsageError: If an option makes no sense or names a column that is not there, or the
            columns cannot be inferred.
        DataError: If the frame cannot be read.
    """
    return _listed(
        _native.scan, frame, prepare(ResultOptions, options, id=id, time=time, value=value)
    )


def cycles(
    frame: FrameT,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[ScanOptions],
) -> FrameT:
    """Gives a row for each completed cycle of the strongest period, or of the one in `period`.

    After the ids and `column` come `cycle`, `start`, `end`, `duration`, `low`, `high` and
    `unlike`, a robust z for how far its shape is from the usual one. A series with no period or
    under five cycles gets no rows, and a warning. The arguments and exceptions are those of `scan`.
    """
    return _listed(
        _native.cycles, frame, prepare(ScanOptions, options, id=id, time=time, value=value)
    )


def segment(
    frame: FrameT,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[ScanOptions],
) -> FrameT:
    """Gives a row for each stretch in which a cycle is on, is off, or has another period.

    After the ids and `column` come `start`, `end`, `change` (`started`, `stopped` or `changed`),
    and the verdict and period that `scan` gives that stretch. A steady series has one stretch.
    The arguments and exceptions are those of `scan`.
    """
    return _listed(
        _native.segment, frame, prepare(ScanOptions, options, id=id, time=time, value=value)
    )


def alerts(
    frame: FrameT,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[AlertOptions],
) -> FrameT:
    """Gives a row for each incident, with hindsight. To judge new rows, use `fit`.

    After the ids and `column` come `kind` (`high`, `low`, `shape`, `missed` or `silent`), `start`,
    `end`, `raised`, `ongoing`, `severity`, and the `value` and `expected` at its worst point.

    Args:
        frame, id, time, value, **options: As for `scan`, and so are the exceptions.

    Keyword Args:
        direction: `up`, `down` or `both`.
        for_: Only incidents that last this long: a timedelta, or text such as `10m` or `5steps`.
        min_change: Only values this far from what was expected: a number, or such as `"20%"`.
        sensitivity: Scales every threshold; 2 halves them.
        hold: How long a shift stays an incident before it is the new level (12h, or 48 steps if
            they are longer).
        ignore: A frame of holidays or maintenance, which raise nothing and teach nothing: `start`
            and `end`, or one `date`, and any of the id columns.
        now: The time against which silence and missed runs are judged (the frame's latest).
    """
    return _listed(
        _native.alerts, frame, prepare(AlertOptions, options, id=id, time=time, value=value)
    )


def _listed(
    call: Callable[[_native.Table, dict[str, Any]], tuple[_native.Table, int, list[str]]],
    frame: FrameT,
    options: dict[str, Any],
) -> FrameT:
    rows = wrap(frame)
    results, id_columns, remarks = call(rows.table, rows.named(options))
    tell(remarks, depth=2)
    return cast(FrameT, rows.like(results, id_columns))


def annotate(
    frame: FrameT,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[AnnotateOptions],
) -> FrameT:
    """Gives every row back, in order, with the cycles taken out and the anomalies flagged.

    The added columns are `trend`, `seasonal`, `expected`, `residual`, `score`, `phase`, `state`
    and `anomaly`; with several value columns, each name starts with `<column>_`. A pandas frame
    keeps its index. Each row is judged with hindsight: to judge new rows, use `fit`. A frame
    whose time runs across the columns comes back in long form.

    Args:
        frame, id, time, value, **options: As for `scan`.

    Keyword Args:
        threshold: A row whose score is further than this from 0 is an anomaly (5).
        band: Add `lower` and `upper`, the values beyond which a row would be an anomaly.
        components: Add a column for each cycle, such as `seasonal_1d`; with several series, by
            rank from `seasonal_1`. A number asks for that many by rank.
        ignore: As for `alerts`. Those rows are scored, but not flagged.

    Raises:
        UsageError: As for `scan`, and if the frame has a column of a name that is added.
        DataError: If the frame cannot be read.
    """
    given = prepare(AnnotateOptions, options, id=id, time=time, value=value)
    rows = wrap(frame)
    results, remarks = _native.annotate(rows.table, rows.named(given))
    tell(remarks)
    return cast(FrameT, rows.extended(results))


def fit(
    history: Any,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Fits the trend, cycles and noise of every series, to be applied to the rows that follow.

    The arguments and the exceptions are those of `scan`, and `ignore` is as for `alerts`.
    """
    given = prepare(FitOptions, options, id=id, time=time, value=value)
    rows = wrap(history)
    model, remarks = _native.fit(rows.table, rows.named(given))
    tell(remarks)
    return Model(model)


class Model:
    """What `fit` learned of each series. It pickles, and saves in the command line's format.

    It is causal: a row's result may depend on earlier rows, and never on later ones.
    Get one from `fit`, `Model.load` or `Model.from_json`.
    """

    def __init__(self, fitted: _native.Model) -> None:
        if not isinstance(fitted, _native.Model):
            raise TypeError("get a Model from periodik.fit, Model.load or Model.from_json")
        self._fitted = fitted

    def annotate(
        self,
        frame: FrameT,
        id: Columns = None,
        time: Columns = None,
        value: Columns = None,
        **options: Unpack[AnnotateOptions],
    ) -> FrameT:
        """Annotates rows that follow the history, and leaves the model as it is.

        The arguments and the result are those of `periodik.annotate`, and columns that are not
        named are the history's. A series that the model has not seen gets nulls and a warning.

        Raises:
            ModelError: If the frame lacks the history's columns, or its times are of another kind.
        """
        given = prepare(AnnotateOptions, options, id=id, time=time, value=value)
        rows = wrap(frame)
        results, remarks = self._fitted.annotate(rows.table, rows.named(given))
        tell(remarks)
        return cast(FrameT, rows.extended(results))

    def update(
        self,
        frame: FrameT,
        id: Columns = None,
        time: Columns = None,
        value: Columns = None,
        **options: Unpack[AnnotateOptions],
    ) -> FrameT:
        """Annotates rows as `annotate` does, and carries the model on past them.

        However a stream is cut into calls, the results are the same. A series that is new is learnt
        once it has enough rows. A call that raises leaves the model as it was.
        """
        given = prepare(AnnotateOptions, options, id=id, time=time, value=value)
        rows = wrap(frame)
        fitted, results, remarks = self._fitted.update(rows.table, rows.named(given))
        tell(remarks)
        annotated = rows.extended(results)
        self._fitted = fitted
        return cast(FrameT, annotated)

    def alerts(
        self,
        frame: FrameT,
        id: Columns = None,
        time: Columns = None,
        value: Columns = None,
        **options: Unpack[AlertOptions],
    ) -> FrameT:
        """Lists the incidents among rows that follow the history, and leaves the model as it is.

        The arguments and the result are those of `periodik.alerts`. A series of the model that has
        no rows in the frame may be `silent`.
        """
        given = prepare(AlertOptions, options, id=id, time=time, value=value)
        return _listed(self._fitted.alerts, frame, given)

    def update_alerts(
        self,
        frame: FrameT,
        id: Columns = None,
        time: Columns = None,
        value: Columns = None,
        **options: Unpack[AlertOptions],
    ) -> FrameT:
        """Lists incidents as `alerts` does, and carries the model on as `update` does.

        An incident that spans several calls is listed by each, with one `start`.
        """
        given = prepare(AlertOptions, options, id=id, time=time, value=value)
        rows = wrap(frame)
        fitted, (results, id_columns, remarks) = self._fitted.update_alerts(
            rows.table, rows.named(given)
        )
        tell(remarks)
        incidents = rows.like(results, id_columns)
        self._fitted = fitted
        return cast(FrameT, incidents)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the file that `periodik annotate --model` reads. A failure spoils no older one."""
        self._fitted.save(path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Model:
        """Reads a file that `save` or `periodik annotate --save-model` wrote.

        Raises:
            FileError: If it cannot be read.
            ModelError: If it is damaged, or comes from a later release.
        """
        return cls(_native.Model.load(path))

    def to_json(self) -> str:
        """The text that `save` writes, which every later release can read."""
        return self._fitted.to_json()

    @classmethod
    def from_json(cls, text: str) -> Model:
        """Reads the text of `to_json`."""
        return cls(_native.Model.from_json(text))

    @property
    def series_count(self) -> int:
        """How many series it holds."""
        return self._fitted.series_count()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        return self._fitted == other._fitted if isinstance(other, Model) else NotImplemented

    def __repr__(self) -> str:
        return f"<periodik.Model of {self.series_count} series>"
