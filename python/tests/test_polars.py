"""The expression plug-in gives what `scan` and `annotate` give."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import periodik
import periodik.polars

NAMES = {"id": "host", "time": "ts", "value": "load"}
LOAD = pl.col("load").periodik


@pytest.fixture
def frame(metrics):
    """In several chunks, with a gap, a series that is too short, and the rows in no order."""
    rows = pl.from_pandas(metrics)
    rows = pl.concat([rows, rows[:3].with_columns(host=pl.lit("brief"))])
    rows = rows.with_columns(load=pl.when(pl.int_range(pl.len()) != 9).then("load"))
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    return pl.concat([rows[:700], rows[700:]], rechunk=False)


def scanned(rows, expression):
    found = rows.group_by("host").agg(found=expression).sort("host").unnest("found")
    return found.with_columns(q_value=pl.col("p_value").periodik.q_value())


def assert_same(found, expected):
    assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.filterwarnings("ignore:the period .* cannot be tested")
@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": np.float64(0.2), "max_period": timedelta(days=3)}, {"period": ["1d", "5h"]}],
)
def test_detect_in_groups_equals_scan(frame, options):
    expected = periodik.scan(frame, **NAMES, **options)
    assert {"periodic", "constant", "too_short"} < set(expected["verdict"])
    assert_same(scanned(frame, LOAD.detect(time="ts", **options)), expected)


def test_lazy_queries_know_their_schema_and_filters_stay_behind_the_plug_in(frame):
    query, expected = scanned(frame.lazy(), LOAD.detect("ts")), periodik.scan(frame, **NAMES)
    assert query.collect_schema() == expected.schema
    assert_same(query.collect(), expected)

    query = frame.lazy().with_columns(found=LOAD.annotate("ts").over("host")).unnest("found")
    expected = periodik.annotate(frame, **NAMES)
    assert query.collect_schema() == expected.schema
    assert_same(query.filter(pl.col("load") > 9).collect(), expected.filter(pl.col("load") > 9))


def test_detect_in_select_and_over(frame):
    one = frame.filter(host="daily")
    expected = periodik.scan(one, no_id=True, time="ts", prefix="pk_").drop("pk_q_value")
    found = one.select(LOAD.detect(pl.col("ts"), prefix="pk_")).unnest("load")
    assert found["pk_q_value"].to_list() == [None]
    assert_same(found.drop("pk_q_value"), expected)

    spread = frame.select("host", LOAD.detect("ts").struct.field("verdict").over("host"))
    verdicts = periodik.scan(frame, **NAMES).select("host", "verdict")
    assert spread.height == frame.height
    assert_same(spread.unique().sort("host"), verdicts)


def test_annotate_in_select_over_and_groups(frame):
    expected = periodik.annotate(frame, **NAMES, threshold=3)
    annotation = LOAD.annotate("ts", threshold=3)
    assert expected["anomaly"].any()
    assert_same(frame.with_columns(found=annotation.over("host")).unnest("found"), expected)

    daily = expected.filter(host="daily").drop(frame.columns)
    assert_same(frame.filter(host="daily").select(annotation).unnest("load"), daily)
    lists = frame.group_by("host").agg(annotation).filter(host="daily")
    assert_same(lists["load"][0].struct.unnest(), daily)


@pytest.mark.parametrize(
    ("change", "time", "options"),
    [
        (pl.col("ts").dt.replace_time_zone("Asia/Tokyo"), "ts", {}),
        (pl.col("ts").dt.epoch("ms"), "ts", {"tz": "Europe/Berlin", "since": "10d"}),
        (pl.col("ts").dt.strftime("%m/%d/%Y %H:%M"), "ts", {"date_format": "mdy"}),
        ([pl.col("ts").dt.date().alias("day"), pl.col("ts").dt.time()], ["day", "ts"], {}),
        (pl.col("load").cast(pl.Float32), "ts", {"gauge": True}),
        (pl.col("load").cast(pl.Int16), None, {}),
        (pl.col("load").cast(pl.Int128), "ts", {}),
        (pl.col("load") > 0, "ts", {}),
        (pl.col("load").gt(0).cast(pl.String).cast(pl.Categorical), "ts", {}),
        (pl.lit(None).alias("load"), "ts", {}),
    ],
)
def test_every_type_is_read_as_scan_reads_it(frame, change, time, options):
    frame = frame.sort("ts").with_columns(change)
    expected = periodik.scan(frame, "host", time or [], "load", **options)
    assert_same(scanned(frame, LOAD.detect(time, **options)), expected)


@pytest.mark.parametrize(
    ("change", "time"),
    [
        (pl.col("ts").dt.replace_time_zone("Asia/Tokyo"), "ts"),
        (pl.col("ts").cast(pl.String), "ts"),
        (pl.col("ts").cast(pl.String).cast(pl.Categorical), "ts"),
        ([pl.col("ts").dt.date().alias("day"), pl.col("ts").dt.time()], ["day", "ts"]),
        (pl.col("load").mul(1000).cast(pl.Int128), "ts"),
        (pl.lit(None).alias("load"), "ts"),
    ],
)
def test_every_type_is_read_as_annotate_reads_it(frame, change, time):
    frame = frame.sort("ts").with_columns(change)[5:]
    found = frame.with_columns(found=LOAD.annotate(time).over("host")).unnest("found")
    assert_same(found, periodik.annotate(frame, "host", time, "load"))
    one = frame.filter(host="daily")[5:]
    found = one.with_columns(found=LOAD.annotate(time)).unnest("found")
    assert_same(found, periodik.annotate(one, "host", time, "load"))


def test_events_are_the_expression_itself(frame):
    jobs = frame.filter(pl.col("load") > 2.5).drop("load")
    expected = periodik.scan(jobs, id="host", time="ts", events=True)
    assert_same(scanned(jobs, pl.col("ts").periodik.detect(events=True)), expected)


def test_no_rows_are_too_short_and_no_groups_give_no_rows(frame):
    assert frame[:0].select(LOAD.detect("ts").struct.field("verdict")).item() == "too_short"
    assert_same(scanned(frame[:0], LOAD.detect("ts")), periodik.scan(frame[:0], **NAMES))
    found = frame[:0].with_columns(found=LOAD.annotate("ts")).unnest("found")
    assert_same(found, periodik.annotate(frame[:0], **NAMES))


def test_a_group_that_a_filter_empties_is_too_short(frame):
    is_kept = pl.col("load") > 20
    found = scanned(
        frame, pl.col("load").filter(is_kept).periodik.detect(pl.col("ts").filter(is_kept))
    )
    points = frame.group_by("host").agg(is_kept.sum()).sort("host")["load"].to_list()
    assert 0 in points
    assert found["points"].to_list() == points
    assert set(found.filter(points=0)["verdict"]) == {"too_short"}


def test_several_columns_windows_and_lists(frame):
    frame = frame.sort("ts").with_columns(twice=2 * pl.col("load"))
    both = frame.group_by("host").agg(pl.col("load", "twice").periodik.detect("ts")).sort("host")
    assert both["twice"].struct["column"].to_list() == ["twice"] * 5
    assert_same(
        both.select("host", "load"), frame.group_by("host").agg(LOAD.detect("ts")).sort("host")
    )

    daily = frame.filter(host="daily")
    weeks = daily.group_by_dynamic("ts", every="1w").agg(LOAD.detect("ts")).unnest("load")
    assert weeks["period_label"].to_list() == ["1d"] * 3

    lists = pl.DataFrame({"y": [[1.0, *[0.0] * k] * 30 for k in (2, 3)]})
    periods = pl.col("y").list.eval(pl.element().periodik.detect().struct.field("period"))
    assert lists.select(periods)["y"].to_list() == [[3], [4]]


def test_the_inputs_may_have_any_names():
    saw = pl.DataFrame({"score": np.arange(90.0)}).with_columns(pl.col("score").alias("a,b"))
    values = (pl.col("score") % 6).periodik
    assert saw.select(values.detect("score").struct.field("period")).item() == 6
    assert saw.select(values.detect("a,b").struct.field("period")).item() == 6
    for time in (None, "score", "a,b"):
        assert saw.select(values.annotate(time).struct.field("score")).height == 90
    plain = saw.with_columns(pl.col("score") % 6).select(pl.col("score").periodik.annotate("a,b"))
    assert_same(plain, saw.select(values.annotate("a,b")))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (LOAD.detect("ts", alpha=7), "alpha must be above 0 and below 1, not 7"),
        (LOAD.detect("ts", alpha="low"), "alpha: invalid type"),
        (LOAD.detect("host"), "in column `host` as a time"),
        (LOAD.detect(pl.col("ts").head(3)), "each value needs one time"),
        (LOAD.annotate(pl.col("ts").head(1)), "each value needs one time"),
        (pl.col("load").head(1).periodik.annotate("ts"), "each value needs one time"),
        (LOAD.annotate("ts", threshold=0), "the threshold must be a number above 0"),
        (pl.col("host").periodik.annotate("ts"), "only numbers can be annotated"),
        (pl.col("ts").periodik.detect(), "neither numbers nor text"),
        (LOAD.q_value(), "in column `load` is not a p-value"),
    ],
)
def test_errors_are_polars_errors_in_our_words(frame, expression, words):
    with pytest.raises(pl.exceptions.ComputeError, match=words):
        frame.select(expression)
    with pytest.raises(pl.exceptions.ComputeError, match=words):
        frame.group_by("host").agg(found=expression)


def test_wrong_arguments_are_refused_at_once():
    with pytest.raises(TypeError, match="no option 'threads'"):
        LOAD.detect(threads=2)
    with pytest.raises(TypeError, match="time must be"):
        LOAD.detect(time=np.arange(5))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads from /proc")
def test_the_plug_in_starts_no_thread_and_other_calls_still_work():
    program = """
import os, polars as pl, periodik.polars
frame = pl.DataFrame({"id": [0] * 90 + [1] * 90, "y": [1.0, 2.0, 9.0] * 60})
frame.group_by("id").agg(pl.col("y").sort().first())
frame.select(pl.col("y").rank().over("id"))
names = lambda: [open(f"/proc/self/task/{t}/comm").read() for t in os.listdir("/proc/self/task")]
before = names()
frame.group_by("id").agg(pl.col("y").periodik.detect())
frame.select(pl.col("y").periodik.annotate().over("id"))
frame.select(pl.col("y").periodik.detect())
assert set(names()) == set(before) and len(names()) == len(before), (before, names())
assert periodik.scan(frame, id="id")["period"].to_list() == [3, 3]
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
