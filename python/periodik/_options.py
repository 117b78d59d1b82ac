"""Keyword arguments, in the form that the extension takes. The defaults live in Rust."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import date, timedelta, tzinfo
from typing import Any, TypeAlias, TypedDict

from ._errors import UsageError
from ._wrap import wrap

Columns: TypeAlias = Hashable | Sequence[Hashable] | None
Length: TypeAlias = float | str | timedelta
Moment: TypeAlias = Length | date


class SearchOptions(TypedDict, total=False):
    """How one series is read and judged."""

    time_unit: str | None
    date_format: str | None
    events: bool
    tz: str | tzinfo | None
    since: Moment | None
    until: Moment | None
    counter: bool
    gauge: bool
    min_period: Length | None
    max_period: Length | None
    period: Length | Sequence[Length] | None
    alpha: float | None
    thorough: bool


class SeriesOptions(SearchOptions, total=False):
    """The options of every call that finds its own times and runs its own threads."""

    no_time: bool
    threads: int | None


class TableOptions(SeriesOptions, total=False):
    """How a table's series are found."""

    no_id: bool
    across: bool | None
    memory: int | str | None


class ScanOptions(TableOptions, total=False):
    """The options of calls that add columns."""

    prefix: str | None


class ResultOptions(ScanOptions, total=False):
    """The options of `scan`, which chooses and orders its rows."""

    only: str | Sequence[str] | None
    sort: str | None


class FitOptions(TableOptions, total=False):
    """The options of calls that fit a model."""

    ignore: Any


class RuleOptions(ScanOptions, FitOptions, total=False):
    """What counts as an incident."""

    direction: str | None
    for_: Length | None
    min_change: float | str | None
    sensitivity: float | None
    hold: Length | None


class AlertOptions(RuleOptions, total=False):
    """The options of calls that list incidents."""

    now: Moment | None


class WatchOptions(RuleOptions, total=False):
    """The options of a `Watcher`."""

    window: Length | None
    refit: Length | None
    forget: Length | None
    max_series: int | None


class AnnotateOptions(ScanOptions, FitOptions, total=False):
    """The options of calls that flag anomalies."""

    threshold: float | None
    band: bool
    components: bool | int


def prepare(kind: Any, options: Mapping[str, Any], **columns: Columns) -> dict[str, Any]:
    """Checks `options` against the TypedDict `kind`, and keeps those that are set."""
    for name in options:
        if name not in kind.__optional_keys__:
            known = ", ".join(sorted([*columns, *kind.__optional_keys__]))
            raise TypeError(f"there is no option {name!r} here; the options are {known}")
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: texts(names) for name, names in columns.items() if names is not None}
    for role in ("id", "time"):
        if given.pop(f"no_{role}", False):
            if given.get(role):
                raise UsageError(f"no_{role} cannot be used with {role}")
            given[role] = []
    if given.get("counter") and given.get("gauge"):
        raise UsageError("counter cannot be used with gauge")
    converters: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(["since", "until", "now", "min_period", "max_period"], length_text),
        **dict.fromkeys(["for_", "hold", "window", "refit", "forget"], length_text),
        "min_change": str,
        "ignore": lambda frame: wrap(frame).table,
        "only": texts,
        "period": _lengths,
        "memory": str,
        "tz": lambda zone: zone_name(zone) or str(zone),
    }
    return given | {name: to(given[name]) for name, to in converters.items() if name in given}


def texts(names: object) -> list[str]:
    """One name or several, as a list of text."""
    return [str(name) for name in _several(names)]


def zone_name(zone: str | tzinfo) -> str | None:
    """A zone's name in the time-zone database, or its fixed offset; None if it has neither."""
    if not isinstance(zone, tzinfo):
        return zone
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone.utcoffset(None)
    if name or offset is None:
        return name
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset < timedelta(0) else '+'}{hours:02}:{minutes:02}" if offset else "UTC"


def _several(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _lengths(lengths: object) -> list[str]:
    return [piece for length in _several(lengths) for piece in length_text(length).split(",")]


def length_text(length: object) -> str:
    """A duration, a time or a number, as the command line takes it."""
    if isinstance(length, timedelta):
        return f"{length.total_seconds():.9f}s"
    # NumPy spells its durations out, as in "250 milliseconds".
    text = str(length)
    for word, unit in [("milliseconds", "ms"), ("microseconds", "us"), ("nanoseconds", "ns")]:
        text = text.replace(word, unit)
    return text
