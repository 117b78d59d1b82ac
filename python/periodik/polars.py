"""Polars expressions. Importing this adds the namespace `periodik` to every one.

>>> import polars as pl
>>> import periodik.polars
>>> frame = pl.DataFrame({"y": [3, 1, 4, 1, 5] * 20})
>>> frame.select(pl.col("y").periodik.detect().struct.field("period")).item()
5.0
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

try:
    import polars as pl
    from polars.plugins import register_plugin_function
except ImportError as error:
    raise ImportError("periodik.polars needs Polars: pip install 'periodik[polars]'") from error

from . import _native
from ._options import SearchOptions, prepare

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Namespace"]

Time: TypeAlias = str | pl.Expr | Sequence[str | pl.Expr] | None

_RELEASE = tuple(int(number) for number in pl.__version__.split(".")[:2])
# Earlier releases would gather the groups again for each share.
_SHARES_SINCE = (1, 38)


class DetectOptions(SearchOptions, total=False):
    """The options of `Namespace.detect`."""

    prefix: str | None


class AnnotateOptions(DetectOptions, total=False):
    """The options of `Namespace.annotate`."""

    threshold: float | None


@pl.api.register_expr_namespace("periodik")
class Namespace:
    """What `expr.periodik` gives. A type checker knows it only as `Namespace(expr)`.

    The column, or each group of it, is one series. Errors are raised as Polars' `ComputeError`
    when the query runs.
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def detect(self, time: Time = None, **options: Unpack[DetectOptions]) -> pl.Expr:
        """Gives one struct of the columns of `periodik.scan`, with a null `q_value`.

        Args:
            time: The column of times, or several that make one. By default the rows' order.
                With `events=True` the expression itself is the time.
            **options: As for `periodik.detect`, but for `threads`; and `prefix`.
        """
        inputs, given = [self._expr, *_columns(time)], prepare(DetectOptions, options)
        names = [_name(column) for column in inputs]
        if _RELEASE < _SHARES_SINCE or None in names:
            packed = _call("detect", inputs, given, returns_scalar=True)
            return _call("unpack", [packed], given, is_elementwise=True)
        return _in_shares(inputs, [str(name) for name in names], given)

    def annotate(self, time: Time = None, **options: Unpack[AnnotateOptions]) -> pl.Expr:
        """Gives each row a struct of the columns that `periodik.annotate` adds.

        The arguments are those of `detect`, and `threshold`.
        """
        inputs, given = [self._expr, *_columns(time)], prepare(AnnotateOptions, options)
        if len(inputs) == 1 or not _fit_a_struct(inputs):
            return _call("annotate", inputs, given)
        # Polars shares the groups among its threads only for a function of one column.
        return _call("annotate", [pl.struct(inputs)], given, in_struct=True)

    def q_value(self) -> pl.Expr:
        """Adjusts a column of p-values for their number, as `periodik.scan` does."""
        return _call("q_value", [self._expr], {})


def _in_shares(inputs: list[pl.Expr], names: list[str], given: dict[str, Any]) -> pl.Expr:
    """Judges all the groups in one call for each of Polars' threads.

    A call for each group would cost half as much again as the search. The groups are gathered into
    lists once, as the fields of a struct, and Polars runs the calls on those fields in parallel.
    """
    lists = pl.struct(column.implode().alias(f"c{k}") for k, column in enumerate(inputs))
    fields = [pl.field(f"c{k}").alias(name) for k, name in enumerate(names)]
    count = pl.thread_pool_size()
    shares = [_call("detect", fields, given, (k, count), is_elementwise=True) for k in range(count)]
    found = _call("unpack", shares, given, is_elementwise=True)
    return lists.struct.with_fields(found=found).struct.field("found").alias(names[0])


def _fit_a_struct(inputs: list[pl.Expr]) -> bool:
    """Whether they are distinct plain columns. A struct would hide that lengths are unequal."""
    names = {_name(column) for column in inputs if column.meta.is_column()} - {None}
    return len(names) == len(inputs)


def _name(column: pl.Expr) -> str | None:
    """The name of its one output, if that is known before the frame is."""
    if column.meta.has_multiple_outputs():
        return None
    return column.meta.output_name(raise_if_undetermined=False)


def _columns(time: Time) -> list[pl.Expr]:
    columns = [] if time is None else time if isinstance(time, list | tuple) else [time]
    expressions = [pl.col(column) if isinstance(column, str) else column for column in columns]
    known = [column for column in expressions if isinstance(column, pl.Expr)]
    if len(known) < len(columns):
        raise TypeError("time must be a column's name, an expression, or a list of those")
    return known


def _call(
    name: str,
    inputs: list[pl.Expr],
    given: dict[str, Any],
    share: tuple[int, int] | None = None,
    in_struct: bool = False,
    **kind: bool,
) -> pl.Expr:
    # The options are pickled, and only Python's own types can be read back from that.
    plain = {key: cell.item() if hasattr(cell, "item") else cell for key, cell in given.items()}
    return register_plugin_function(
        plugin_path=_native.__file__,
        function_name=name,
        args=inputs,
        kwargs={"options": plain, "share": share, "in_struct": in_struct},
        pass_name_to_apply=True,
        **kind,
    )
