"""On real Spark, with two executor processes."""

import importlib
import os
import shutil
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import periodik
from periodik.spark._q_values import with_q_values
from periodik.spark._task import whole_series

ZONE = "Europe/Berlin"
NAMES = {"id": ["site", "host"], "time": "ts", "value": "load"}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java 17 or later")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.sql.session.timeZone": ZONE,
            # Several tasks, and series that cross from batch to batch.
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.adaptive.coalescePartitions.enabled": "false",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
        }
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        session = builder.getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def table():
    """Forty series across a change of the clocks, shuffled. One site is null."""
    rng = np.random.default_rng(5)
    times = pd.date_range("2024-03-17", periods=672, freq="h", tz=ZONE, unit="us")
    shapes = [20.0 * (times.hour == 9), np.zeros(672), rng.normal(size=672).cumsum()]
    frames = [
        pd.DataFrame({"site": site, "host": host, "ts": times}).assign(
            load=shapes[host % 3] + rng.normal(size=672)
        )[: 5 if host == 9 else None]
        for site in ["north", "North", "south", None]
        for host in range(10)
    ]
    rows = pd.concat(frames).sample(frac=1, random_state=0)
    return pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()


@pytest.fixture(scope="module")
def frame(spark, table):
    return spark.createDataFrame(table).repartition(3).cache()


def rows(table, *keys):
    return table.sort_by([(key, "ascending") for key in keys]).to_pylist()


def assert_same(frame, table, *keys):
    assert frame.columns == table.column_names
    assert rows(frame.toArrow(), *keys) == rows(table, *keys)


def test_there_are_two_executors(spark):
    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 1 + 2


def test_scan_equals_one_machine_but_for_null_q_values(frame, table):
    expected = periodik.scan(table, **NAMES)
    assert {"periodic", "noise", "drift", "too_short"} == set(expected["verdict"].to_pylist())
    place = expected.column_names.index("q_value")
    expected = expected.set_column(place, "q_value", pa.nulls(40, pa.float64()))
    assert_same(periodik.spark.scan(frame, **NAMES), expected, "site", "host")


def test_q_values_are_adjusted_across_the_whole_job(frame, table):
    options = {**NAMES, "prefix": "pk.", "alpha": 0.2, "max_period": "3d"}
    found = periodik.spark.scan(frame, q_values=True, **options)
    assert_same(found, periodik.scan(table, **options), "site", "host")


def test_rows_are_chosen_and_ordered_as_on_one_machine(frame, table):
    options = {**NAMES, "since": "3w", "only": "periodic,drift", "sort": "strength", "gauge": True}
    found = periodik.spark.scan(frame, q_values=True, **options).toArrow().to_pylist()
    assert found == periodik.scan(table, **options).to_pylist()
    assert {row["points"] for row in found} == {505}


def test_q_values_follow_their_definition_with_ties_and_zeros(spark):
    p = np.concatenate([np.random.default_rng(0).random(3000) ** 3, [0, 0, 1e-310, 0.5, 0.5, 1, 1]])
    p.sort()
    expected = np.minimum.accumulate((p * (len(p) / np.arange(1, len(p) + 1)))[::-1])[::-1]
    frame = spark.createDataFrame(pa.table({"p": [*p, None]})).withColumn("q", sql.lit(None))
    found = with_q_values(frame.repartition(3), "p", "q").toArrow().sort_by("p")
    assert found["q"].to_pylist() == [*expected, None]


def test_annotate_equals_one_machine_and_keeps_other_columns(frame):
    frame = frame.withColumn("a.b", sql.array("host")).withColumn("key", sql.lit("ours"))
    table = frame.toArrow()
    table = table.set_column(2, "ts", table["ts"].cast(pa.timestamp("us", ZONE)))
    found = periodik.spark.annotate(frame, threshold=3, **NAMES).toArrow()
    expected = periodik.annotate(table, threshold=3, **NAMES).cast(found.schema)
    assert rows(found, "site", "host", "ts") == rows(expected, "site", "host", "ts")


@pytest.mark.parametrize(("setting", "zone"), [("UTC", "UTC"), ("GMT+8", "+08:00")])
def test_the_sessions_zone_is_followed(spark, frame, table, setting, zone):
    def strengths(found):
        return [row["strength"] for row in rows(found, "site", "host")]

    spark.conf.set("spark.sql.session.timeZone", setting)
    try:
        followed = periodik.spark.scan(frame, **NAMES).toArrow()
        overridden = periodik.spark.scan(frame, tz=ZONE, **NAMES).toArrow()
    finally:
        spark.conf.set("spark.sql.session.timeZone", ZONE)
    assert strengths(followed) == strengths(periodik.scan(table, tz=zone, **NAMES))
    assert strengths(overridden) == strengths(periodik.scan(table, **NAMES)) != strengths(followed)


def test_the_columns_and_the_order_of_day_and_month_are_settled_once(spark):
    days = pd.date_range("2024-01-01", periods=140)
    long = pd.DataFrame({"unique_id": "long", "ds": days, "y": days.day_of_week * 1.5})
    # On its own, this series' dates could be read either way.
    brief = pd.DataFrame({"unique_id": "brief", "ds": days[:12], "y": [0.0, 1.0, 5.0] * 4})
    rows = pd.concat([long, brief]).assign(ds=lambda rows: rows.ds.dt.strftime("%d/%m/%Y"))
    table = pa.Table.from_pandas(rows, preserve_index=False)
    found = periodik.spark.scan(spark.createDataFrame(table), q_values=True)
    assert_same(found, periodik.scan(table), "unique_id")


def test_struct_fields_lists_events_and_one_series(spark, frame, table):
    def periods(found):
        return sorted(found["period"].fill_null(0).to_pylist())

    expected = periods(periodik.scan(table, **NAMES))
    nested = frame.select(sql.struct("site", "host").alias("tags"), "ts", "load")
    names = {**NAMES, "id": ["tags.site", "tags.host"]}
    assert periods(periodik.spark.scan(nested, **names).toArrow()) == expected
    assert periodik.spark.annotate(nested, **names).where("score is not null").count() > 24_000

    lists = spark.createDataFrame(
        [(k, [1.0, *[0.0] * k] * 30) for k in (2, 3)], "id int, y array<double>"
    )
    assert periods(periodik.spark.scan(lists, id="id").toArrow()) == [3, 4]

    one = frame.where("site = 'south' and host = 0")
    assert periodik.spark.scan(one, no_id=True, value="load").first().period_label == "1d"
    jobs = periodik.spark.scan(one.where("load > 10"), id="host", time="ts", events=True)
    assert jobs.first().period_label == "1d"


def test_the_schema_is_known_before_any_row_is_read(spark, frame):
    unreadable = frame.where(sql.raise_error("a row was read").isNull())
    assert dict(periodik.spark.scan(unreadable, **NAMES).dtypes)["periods"] == "array<double>"
    assert periodik.spark.annotate(unreadable, **NAMES).dtypes[-1] == ("anomaly", "boolean")
    assert periodik.spark.scan(frame.limit(0), **NAMES).count() == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({**NAMES, "value": "lode"}, "unknown column `lode`"),
        ({**NAMES, "alpha": 7}, "alpha"),
        ({**NAMES, "since": "soon"}, "neither a time"),
        ({**NAMES, "sort": "size"}, "--sort"),
        ({**NAMES, "time": None, "no_time": True}, "no order"),
        ({"value": "load"}, "name the columns that tell series apart"),
    ],
)
def test_bad_options_are_refused_on_the_driver(frame, options, words):
    with pytest.raises(periodik.UsageError, match=words):
        periodik.spark.scan(frame.withColumn("other", sql.rand(0)), **options)


def test_a_spark_frame_is_never_collected_by_mistake(frame):
    with pytest.raises(TypeError, match=r"periodik\.spark"):
        periodik.scan(frame)


def test_a_clash_of_names_is_refused_on_the_driver(frame):
    with pytest.raises(periodik.UsageError, match="--prefix"):
        periodik.spark.annotate(frame.withColumn("score", sql.lit(1)), **NAMES)


@pytest.mark.parametrize("batch_rows", [1, 7, 50, 1000])
def test_chunks_hold_whole_series_and_every_row(batch_rows):
    keys = np.repeat(np.arange(40), np.random.default_rng(0).integers(1, 90, 40))
    chunks = list(whole_series(pa.table({"key": keys}).to_batches(batch_rows), least_bytes=800))
    assert pa.concat_tables(chunks)["key"].to_pylist() == keys.tolist()
    assert 1 < len(chunks) < 20
    assert all(a["key"][-1] != b["key"][0] for a, b in pairwise(chunks))


@pytest.mark.filterwarnings("ignore::periodik.PeriodikWarning")
@pytest.mark.parametrize("call", ["cycles", "segment"])
def test_cycles_and_stretches_equal_one_machine(frame, table, call):
    found = getattr(periodik.spark, call)(frame.where("host in (0, 1, 9)"), **NAMES).toArrow()
    expected = getattr(periodik, call)(table.filter(pc.field("host").isin([0, 1, 9])), **NAMES)
    assert expected.num_rows >= 12
    assert rows(found, "site", "host", "start") == rows(expected, "site", "host", "start")


@pytest.mark.parametrize(
    "spell", [lambda hour: hour, lambda hour: hour.dt.strftime("%d/%m/%Y %H:%M")]
)
def test_incidents_equal_one_machine_though_no_task_has_the_latest_row(spark, data, spell):
    flights = pd.read_csv(data / "departures.csv", parse_dates=["hour"])
    flights["hour"] = spell(flights.hour)
    airports = pd.concat([flights[: 1344 - 100 * k].assign(airport=k) for k in range(4)])
    table = pa.Table.from_pandas(airports, preserve_index=False)
    storm = pd.DataFrame({"date": ["2013-02-08", "2013-02-09"], "airport": 0})
    options = {"id": "airport", "for_": "3h", "ignore": storm}
    frame = spark.createDataFrame(table)
    if pa.types.is_timestamp(table["hour"].type):
        # Spark has given them the session's zone.
        frame = frame.withColumn("hour", sql.col("hour").cast("timestamp_ntz"))
    found = periodik.spark.alerts(frame, **options).toArrow()
    expected = periodik.alerts(table, **options)
    assert sorted(expected["kind"].to_pylist()) == ["low"] * 3 + ["silent"] * 3
    assert rows(found, "airport", "start") == rows(expected, "airport", "start")


def unlike_shares():
    """The times and values of three series, the last of which would be read otherwise alone."""
    rng, days = np.random.default_rng(1), pd.date_range("2024-01-01", periods=140)
    week = 3 * days.day_of_week
    counts = [(days.date, (week + rng.integers(0, n, 140)).astype(str)) for n in (90, 3, 2)]
    yield pytest.param(counts, id="numbers as text")

    codes = np.array([100 * year + week for year in range(2018, 2024) for week in range(1, 53)])
    # Weeks 1 to 12 of each year could be months.
    weeks = [codes, codes, codes[codes % 100 <= 12]]
    yield pytest.param([(t, t % 4 + rng.normal(size=len(t)) / 9) for t in weeks], id="weeks")

    spelled = [*[days.strftime("%Y-%m-%d")] * 2, ["soon"] * 140]
    yield pytest.param([(t, week + rng.normal(size=140)) for t in spelled], id="unreadable dates")


@pytest.mark.filterwarnings("ignore::periodik.PeriodikWarning")
@pytest.mark.parametrize("series", list(unlike_shares()))
def test_every_task_reads_its_share_as_the_driver_settled(spark, series):
    # Ids that Spark sends to different tasks.
    tasks = spark.range(20).select("id", sql.pmod(sql.hash("id"), sql.lit(4)).alias("task"))
    ids = list({row.task: row.id for row in tasks.collect()}.values())[:3]
    frames = [
        pd.DataFrame({"id": k, "t": t, "y": y}) for k, (t, y) in zip(ids, series, strict=True)
    ]
    table = pa.Table.from_pandas(pd.concat(frames), preserve_index=False)
    names, frame = {"id": "id", "time": "t", "value": "y"}, spark.createDataFrame(table)
    found = periodik.spark.scan(frame, **names).drop("q_value")
    assert_same(found, periodik.scan(table, **names).drop_columns("q_value"), "id")
    found = periodik.spark.segment(frame, **names)
    assert_same(found, periodik.segment(table, **names), "id", "start")


def test_rows_from_all_over_settle_what_the_first_cannot(spark, monkeypatch):
    monkeypatch.setattr("periodik.spark._plan._SAMPLE_ROWS", 10)
    days = pd.date_range("2024-01-01", periods=140)
    table = pa.table({"ds": list(days.strftime("%d/%m/%Y")), "y": days.day_of_week * 1.5})
    found = periodik.spark.scan(spark.createDataFrame(table), no_id=True, time="ds", value="y")
    assert found.first().period_label == "1w"


def test_unused_columns_may_be_of_types_that_arrow_lacks(frame):
    odd = {
        "months": "interval '1-2' year to month",
        "span": "make_interval(1, 2, 3)",
        "nothing": "array()",
        "twice": "named_struct('a', 1, 'a', 2)",
        "tags": "named_struct('host', host, 'ages', array(interval '1' year))",
    }
    plain = frame.where("site = 'south' and host < 2")
    frame = plain.withColumns({name: sql.expr(text) for name, text in odd.items()})
    names = {"time": "ts", "value": "load"}
    found = periodik.spark.scan(frame, id="tags.host", **names).toArrow().sort_by("tags.host")
    assert found["verdict"].to_pylist() == ["periodic", "noise"]

    def printed(rows):
        return rows.select([sql.col(name).cast("string") for name in odd]).distinct().sort("tags")

    annotated = periodik.spark.annotate(frame, id="host", **names)
    assert annotated.dtypes[: len(frame.columns)] == frame.dtypes
    assert printed(annotated).collect() == printed(frame).collect()
    with pytest.raises(periodik.UsageError, match="`months` holds interval year to month"):
        periodik.spark.scan(frame, id="months", **names)


def test_spark_3_is_told_so(monkeypatch):
    monkeypatch.setattr("pyspark.__version__", "3.5.6")
    with pytest.raises(ImportError, match=r"needs Spark 4 or later, and this is PySpark 3\.5\.6"):
        importlib.reload(periodik.spark)
