import copy
import json
import pickle
import random

import pandas as pd
import polars as pl
import pytest

import periodik

EDGES = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]


def test_pairs_and_frames_give_the_json_of_the_command_line(cli, tmp_path):
    frame = pd.DataFrame(EDGES, columns=["source", "target"])
    frame.to_csv(tmp_path / "edges.csv", index=False)
    flags = ["--add", "d,a", "--remove", "a,b", "--remove", "c,d", "--format", "json"]
    expected = json.loads(cli("graph", tmp_path / "edges.csv", *flags).stdout)
    for edges in [EDGES, iter(EDGES), frame, frame.to_numpy(), pl.from_pandas(frame)]:
        assert periodik.graph(edges, add=("d", "a"), remove=[("a", "b"), ("c", "d")]) == expected


def test_a_report_has_attributes_and_pickles():
    report = pickle.loads(pickle.dumps(periodik.graph(EDGES)))
    assert (report.kappa, report.dag_nodes, report.sccs[0].nodes) == (1, ["d"], ["a", "b", "c"])
    assert "digraph" in report.to_dot()
    assert not hasattr(report, "kapa")


def test_weights_and_neighbourhoods():
    assert periodik.graph([(1, 2, 2.5), (2, 1, 4)]).kappa == 2.5
    calls = pl.DataFrame({"caller": [1, 2], "callee": [2, 1], "calls": [3, 7]})
    assert periodik.graph(calls, "caller", "callee", "calls").kappa == 3
    assert periodik.graph(EDGES, from_="d").routing == "fast"
    assert periodik.graph([]).nodes == 0


@pytest.mark.parametrize(
    ("edges", "options", "error", "words"),
    [
        ([("a", None)], {}, periodik.DataError, "row 1.*blank"),
        ([("a", float("nan"))], {}, periodik.DataError, "row 1.*blank"),
        ([("a", "b", -1)], {}, periodik.DataError, "positive"),
        (EDGES, {"from_": "z"}, periodik.UsageError, "z"),
        (EDGES, {"add": "ab"}, periodik.UsageError, "two nodes"),
        (["ab", "ba"], {}, TypeError, "pairs"),
        ("edges.csv", {}, TypeError, "pairs"),
    ],
)
def test_bad_graphs_are_refused(edges, options, error, words):
    with pytest.raises(error, match=words):
        periodik.graph(edges, **options)


def test_a_live_graph_follows_its_changes():
    live = periodik.LiveGraph(EDGES)
    assert live.topology() == periodik.graph(EDGES)
    assert live.component("d") is None
    live.add_edge(" d ", "a")
    assert live.component("d").nodes == ["a", "b", "c", "d"]
    assert live.component("d").fault_line_edges == [{"source": "a", "target": "b"}]
    assert (live.kappa, live.max_kappa, live.scc_count, live.routing) == (1, 1, 1, "deliberate")
    twins = [copy.copy(live), copy.deepcopy(live)]
    live.remove_edge("b", "c")
    assert (live.kappa, live.max_kappa, live.scc_count, live.routing) == (0, 0, 0, "fast")
    assert live.topology().dag_nodes == ["c", "d", "a", "b"]
    assert [twin.kappa for twin in twins] == [1, 1]


def test_a_live_graph_agrees_with_a_fresh_one():
    rng, live, edges = random.Random(1), periodik.LiveGraph(), set()
    for _ in range(200):
        edge = tuple(rng.sample(range(7), 2))
        (live.remove_edge if edge in edges else live.add_edge)(*edge)
        edges ^= {edge}
        fresh = periodik.graph(sorted(edges))
        for field in ["kappa", "max_kappa", "scc_count", "routing"]:
            assert getattr(live, field) == fresh[field]


def test_a_live_graph_takes_weights():
    empty = periodik.LiveGraph(weighted=True)
    empty.add_edge(1, 2, 2.5)
    empty.add_edge(2, 1, 7)
    calls = pl.DataFrame({"caller": [1, 2], "callee": [2, 1], "calls": [2.5, 7.0]})
    triples = periodik.LiveGraph([(1, 2, 2.5), (2, 1, 7)])
    for live in [empty, triples, periodik.LiveGraph(calls, "caller", "callee", "calls")]:
        assert live.kappa == 2.5
        live.add_edge(1, 2)
        assert live.kappa == 3.5
        with pytest.raises(periodik.DataError, match="positive"):
            live.add_edge(1, 2, -1)


@pytest.mark.parametrize(
    ("method", "arguments", "error", "words"),
    [
        ("add_edge", ("new", None), periodik.DataError, "target is blank"),
        ("add_edge", (float("nan"), "new"), periodik.DataError, "source is blank"),
        ("add_edge", ("new", "a", 2), periodik.UsageError, "no weights"),
        ("remove_edge", ("b", "a"), periodik.UsageError, "no edge from `b` to `a`"),
        ("component", ("z",), periodik.UsageError, "no node `z`"),
    ],
)
def test_a_refusal_leaves_a_live_graph_as_it_was(method, arguments, error, words):
    live = periodik.LiveGraph(EDGES)
    with pytest.raises(error, match=words):
        getattr(live, method)(*arguments)
    assert live.topology() == periodik.graph(EDGES)


def test_trace_finds_the_loop_and_keeps_the_index():
    hops = pd.DataFrame({"ticket": 1, "node": ["desk", "billing", "desk"]}, index=[7, 8, 9])
    judged = periodik.trace(hops, item="ticket")
    assert judged.verdict.to_dict() == {7: "fresh", 8: "fresh", 9: "cycle_detected"}
    assert judged.loop[9] == ["desk", "billing", "desk"]
    short = periodik.trace(pl.from_pandas(hops), "ticket", max_path=0, prefix="pk_")
    assert short["pk_verdict"][1] == "cycle_detected"


def test_the_theorem_holds_on_every_small_object():
    report = periodik.verify()
    assert (report.holds, report.total, report.counterexamples) == (True, 1_926_351, 0)
    assert report.digraphs[0].kappa_histogram == {"0": 3, "1": 1}


def test_a_false_claim_is_refuted():
    report = periodik.verify(graph_n=3, claim="cycle-rank", threads=1)
    assert (report.holds, report.smallest_counterexample.n) == (False, 3)


def test_a_sweep_of_days_is_refused():
    with pytest.raises(periodik.UsageError, match="graph-n"):
        periodik.verify(graph_n=7)
