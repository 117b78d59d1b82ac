import json
import pickle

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
