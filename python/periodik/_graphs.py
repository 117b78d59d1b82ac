"""κ for any directed graph: `graph`, `LiveGraph`, `trace` and `verify`."""

import json
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, cast

from . import _native
from ._columns import column, text_cell, text_column
from ._errors import UsageError
from ._options import texts
from ._tables import FrameT
from ._wrap import is_frame, wrap

Edges = Sequence[Hashable] | Iterable[Sequence[Hashable]]


class _Record(dict[str, Any]):
    """A JSON object, whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no {name!r} among {', '.join(self)}") from None

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self)]


class GraphReport(_Record):
    """The JSON of `periodik graph`, as a dict whose keys are also attributes.

    It has `nodes`, `edges`, `kappa`, `max_kappa`, `scc_count`, `routing`, `dag_nodes` and `sccs`,
    and `previews` if any were asked for.
    """

    _dot: str

    def to_dot(self) -> str:
        """The graph for Graphviz, with its fault lines marked."""
        return self._dot


class VerifyReport(_Record):
    """The JSON of `periodik verify`, as a dict whose keys are also attributes.

    It has `claim`, `total`, `counterexamples`, `smallest_counterexample`, the counts by size in
    `digraphs` and `maps`, `cross_checks`, `compared_with_library` and `seconds`.
    """

    holds: bool
    """Whether there is no counterexample, and every cross-check agrees."""


def graph(
    edges: Any,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    *,
    add: Edges = (),
    remove: Edges = (),
    from_: Hashable | Iterable[Hashable] = (),
) -> GraphReport:
    """κ, the components, their fault lines and the routing of a directed graph.

    >>> graph([("a", "b"), ("b", "a"), ("b", "c")]).sccs[0].nodes
    ['a', 'b']

    Args:
        edges: A frame with a row for each edge, or `(source, target)` pairs, or
            `(source, target, weight)` triples. Nodes are named by their text.
        source, target: The frame's columns of nodes (`source` and `target`).
        weight: A column of positive weights, which makes κ the weight of the lightest cut.
        add, remove: An edge, or several, whose effect on κ is told in `previews`.
        from_: A node, or several: report on their neighbourhood, and not on the whole graph.

    Raises:
        UsageError: If an option names a column, a node or an edge that is not there.
        DataError: If a node is blank, or a weight is not a positive number.
    """
    table, columns = _edges(edges, source, target, weight)
    arguments = {
        **columns,
        "from": texts(from_),
        "add": _pairs(add, "add"),
        "remove": _pairs(remove, "remove"),
    }
    text, dot = _native.graph(table, arguments)
    report = GraphReport(json.loads(text, object_hook=_Record))
    report._dot = dot
    return report


class LiveGraph:
    """A directed graph that keeps its components, κ and fault lines current as its edges change.

    >>> live = LiveGraph([("a", "b")])
    >>> live.add_edge("b", "a")
    >>> live.kappa, live.routing
    (1.0, 'deliberate')

    A refused change leaves the graph as it was. `copy.copy` gives one that changes on its own.

    Args:
        edges, source, target, weight: The edges to start from, as for `graph`.
        weighted: Have weights even with no edges yet. A frame's are then in `weight`.
    """

    def __init__(
        self,
        edges: Any = (),
        source: Hashable = None,
        target: Hashable = None,
        weight: Hashable = None,
        *,
        weighted: bool = False,
    ) -> None:
        if weighted and weight is None:
            weight = "weight"
        table, columns = _edges(edges, source, target, weight)
        self._graph = _native.LiveGraph(table, **columns)

    def add_edge(self, source: Hashable, target: Hashable, weight: float | None = None) -> None:
        """Adds an edge, and its nodes if they are new. A self-loop adds only its node.

        Without weights, parallel edges count once. With them they add up, and weigh 1 by default.

        Raises:
            UsageError: If there is a `weight`, and the graph has none.
            DataError: If a node is blank, or the weight is not a positive number.
        """
        self._graph.add_edge(_node(source), _node(target), weight)

    def remove_edge(self, source: Hashable, target: Hashable) -> None:
        """Removes an edge with all its weight. Its nodes stay.

        Raises:
            UsageError: If the edge is not there.
        """
        self._graph.remove_edge(_node(source), _node(target))

    @property
    def kappa(self) -> float:
        """κ of the largest component, and 0 if there is none."""
        return self._graph.kappa()

    @property
    def max_kappa(self) -> float:
        """The greatest κ of any component."""
        return self._graph.max_kappa()

    @property
    def scc_count(self) -> int:
        """How many strongly connected components of more than one node there are."""
        return self._graph.scc_count()

    @property
    def routing(self) -> str:
        """`deliberate` if there is a cycle, and else `fast`."""
        return self._graph.routing()

    def component(self, node: Hashable) -> Any:
        """The entry of `sccs` that holds `node`, with its fault lines; None if it is on no cycle.

        Raises:
            UsageError: If the node is not there.
        """
        return json.loads(self._graph.component(_node(node)), object_hook=_Record)

    def topology(self) -> Any:
        """The fields of `graph`'s report, for the graph as it is now."""
        return json.loads(self._graph.topology(), object_hook=_Record)

    def __copy__(self) -> "LiveGraph":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _graph=self._graph.copy())
        return twin

    def __deepcopy__(self, memo: object) -> "LiveGraph":
        return self.__copy__()


def trace(
    hops: FrameT,
    item: Hashable = None,
    node: Hashable = None,
    *,
    from_: Hashable = None,
    origin: Hashable = None,
    time: Hashable = None,
    no_time: bool = False,
    date_format: str | None = None,
    max_path: int | None = None,
    require_origin: bool = False,
    prefix: str = "",
) -> FrameT:
    """Gives every hop of a log back, in order, with its `verdict`, `path`, `loop` and `digest`.

    Args:
        hops: A frame with a row for each time that an item reached a node.
        item, node, from_, origin, time: Its columns, where they have other names than these.
            The last three need not be there.
        no_time: Take the hops in the order of the rows.
        date_format: How text dates are written, as for `scan`.
        max_path: Call a hop a cycle if more than this many led to it.
            Its path is then cut to the last `max_path + 1` nodes.
        require_origin: Every hop must name its item's first origin.
        prefix: Goes in front of the name of every column that is added.

    Raises:
        UsageError: If a column is missing, or has the name of one that is added.
        DataError: If an item or a node is blank, or a time cannot be read.
    """
    if no_time and time is not None:
        raise UsageError("no_time cannot be used with time")
    rows = wrap(hops)
    arguments = {
        **_names(item=item, node=node, origin=origin, time=time, **{"from": from_}),
        "no_time": no_time,
        "date_format": date_format,
        "max_path": max_path,
        "require_origin": require_origin,
        "prefix": prefix,
    }
    return cast(FrameT, rows.extended(_native.trace(rows.table, arguments)))


def verify(
    graph_n: int | None = None,
    map_n: int | None = None,
    *,
    claim: str | None = None,
    threads: int | None = None,
) -> VerifyReport:
    """Checks the κ theorem on every loop-free digraph and every map up to the given sizes.

    A counterexample is no exception: see `holds` and `smallest_counterexample`.

    Args:
        graph_n: The most nodes in a digraph, from 2 to 6 (5).
        map_n: The most states in a map, from 2 to 11 (7).
        claim: `theorem`, or one of the false claims `cycle-rank` and `least-degree`.
        threads: How many threads to use (all cores).

    Raises:
        UsageError: If a size is below 2, or would take days.
    """
    text, holds = _native.verify(claim, graph_n, map_n, threads)
    report = VerifyReport(json.loads(text, object_hook=_Record))
    report.holds = holds
    return report


def _names(**columns: Hashable) -> dict[str, str | None]:
    return {role: None if name is None else str(name) for role, name in columns.items()}


def _node(name: Hashable) -> str:
    return text_cell(name) or ""


def _edges(
    edges: Any, source: Hashable, target: Hashable, weight: Hashable
) -> tuple[_native.Table, dict[str, str | None]]:
    """The edges as a table, and the names of its columns."""
    if is_frame(edges):
        table = wrap(edges).table
    else:
        table = _edge_table(edges, width_if_empty=2 if weight is None else 3)
        if weight is None and "weight" in table.column_names:
            weight = "weight"
    return table, _names(source=source, target=target, weight=weight)


def _is_edge(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _edge_table(edges: Any, width_if_empty: int) -> _native.Table:
    rows = [tuple(edge) if _is_edge(edge) else () for edge in edges] if _is_edge(edges) else [()]
    widths = {len(row) for row in rows} or {width_if_empty}
    if widths not in ({2}, {3}):
        raise TypeError("the edges must be a frame, or all pairs, or all triples with a weight")
    columns = [
        (name, text_column([row[k] for row in rows]), False)
        for k, name in enumerate(["source", "target"])
    ]
    if widths == {3}:
        columns.append(("weight", column([row[2] for row in rows], "the weights"), False))
    return _native.Table.from_columns(columns)


def _pairs(edges: Any, option: str) -> list[tuple[str, ...]]:
    listed = list(edges) if _is_edge(edges) else [edges]
    several = listed if all(_is_edge(edge) for edge in listed) else [listed]
    pairs = [tuple(texts(edge)) for edge in several]
    if any(len(pair) != 2 for pair in pairs):
        raise UsageError(f"{option} takes two nodes, as in ('a', 'b'), or a list of such pairs")
    return pairs
