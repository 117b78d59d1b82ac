import logging
from datetime import datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import periodik

VERDICTS = ["periodic", "constant", "noise", "drift"]
ADDED = ["trend", "seasonal", "expected", "residual", "score", "phase", "state", "anomaly"]

KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "table": pa.Table.from_pandas,
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame.astype({"host": object})),
    "reader": lambda frame: pa.Table.from_pandas(frame).to_reader(100),
    "duckdb": lambda frame: duckdb.from_arrow(pa.Table.from_pandas(frame)),
}


def as_arrow(frame):
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)


@pytest.mark.parametrize("kind", KINDS)
def test_scan_gives_the_same_kind_of_frame_back(metrics, kind):
    frame = KINDS[kind](metrics)
    found = periodik.scan(frame)
    assert type(found) is type(frame)
    rows = as_arrow(found).to_pylist()
    assert [row["verdict"] for row in rows] == VERDICTS
    assert rows == periodik.scan(pa.Table.from_pandas(metrics)).to_pylist()


@pytest.mark.parametrize("kind", KINDS)
def test_annotate_gives_the_same_kind_of_frame_back(metrics, kind):
    frame = KINDS[kind](metrics)
    annotated = periodik.annotate(frame)
    assert type(annotated) is type(frame)
    table = as_arrow(annotated)
    assert table.column_names == [*metrics.columns, *ADDED]
    assert table["load"].to_pylist() == metrics.load.tolist()
    assert table["anomaly"].to_pylist()[:504] == [row == 400 for row in range(504)]


@pytest.mark.parametrize("kind", KINDS)
def test_no_rows_give_no_rows_and_every_column(metrics, kind):
    names = {"id": "host", "time": "ts", "value": "load"}
    found = as_arrow(periodik.scan(KINDS[kind](metrics[:0]), **names))
    assert (found.num_rows, found.column_names) == (0, list(periodik.scan(metrics).columns))
    annotated = as_arrow(periodik.annotate(KINDS[kind](metrics[:0]), **names))
    assert (annotated.num_rows, annotated.column_names[3:]) == (0, ADDED)


@pytest.mark.parametrize(
    ("command", "flags", "options"),
    [
        ("scan", [], {}),
        ("scan", ["--alpha", "0.5", "--prefix", "pk_"], {"alpha": 0.5, "prefix": "pk_"}),
        ("scan", ["--period", "1d,5h", "--threads", "1"], {"period": ["1d", "5h"], "threads": 1}),
        ("scan", ["--no-id", "--value", "load"], {"no_id": True, "value": "load"}),
        ("scan", ["--no-time", "--id", "host"], {"no_time": True, "id": "host"}),
        ("scan", ["--events", "--id", "host"], {"events": True, "id": ["host"]}),
        ("annotate", [], {}),
        ("annotate", ["--threshold", "2", "--memory", "1MiB"], {"threshold": 2, "memory": "1MiB"}),
    ],
)
def test_results_equal_the_command_line(cli, metrics, tmp_path, command, flags, options):
    frame = pl.from_pandas(metrics.sample(frac=0.9, random_state=0))
    frame.write_parquet(tmp_path / "in.parquet")
    assert (
        cli(command, tmp_path / "in.parquet", "-o", tmp_path / "out.parquet", *flags).returncode
        == 0
    )
    expected = pl.read_parquet(tmp_path / "out.parquet")
    assert_frame_equal(getattr(periodik, command)(frame, **options), expected, check_exact=True)


def test_polars_reads_and_filters_the_command_lines_parquet(cli, metrics, tmp_path):
    frame = pl.from_pandas(metrics).with_columns(
        small=pl.col("load").cast(pl.Float32),
        nested=pl.struct("load", pair=pl.concat_list("load", "load")),
        zero=pl.lit(-0.0),
        gappy=pl.when(pl.col("load") > 0).then("load").otherwise(float("nan")),
    )
    frame.write_parquet(tmp_path / "in.parquet")
    flags = ["--id=host", "--time=ts", "--value=load", "-o", tmp_path / "out.parquet"]
    assert cli("annotate", tmp_path / "in.parquet", *flags).returncode == 0
    written = pl.scan_parquet(tmp_path / "out.parquet").select(frame.columns)
    for wanted in (pl.col("small") > 20, pl.col("zero") >= 0, pl.col("gappy") < 1):
        assert_frame_equal(written.filter(wanted).collect(), frame.filter(wanted))


@pytest.mark.parametrize(
    "indexed",
    [
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.set_index("ts"),
        lambda frame: frame.set_index("ts", drop=False),
        lambda frame: frame.set_index("ts").rename_axis(None),
        lambda frame: frame.set_index("ts").to_period("h"),
        lambda frame: frame.set_index("host"),
        lambda frame: frame.set_index(["host", "ts"]),
        lambda frame: frame.set_index(["host", "ts"]).rename_axis([None, None]),
        lambda frame: frame.set_index(frame.index % 5),
        lambda frame: frame.set_index(frame.index.map("row {}".format)),
        lambda frame: frame.rename_axis("line"),
    ],
)
def test_a_pandas_index_is_used_and_kept(metrics, indexed):
    frame = indexed(metrics)
    before = frame.copy()
    found = periodik.scan(frame)
    assert (found.verdict.tolist(), found.period_label[0]) == (VERDICTS, "1d")
    annotated = periodik.annotate(frame)
    pd.testing.assert_frame_equal(annotated.drop(columns=ADDED), before)
    pd.testing.assert_frame_equal(frame, before)
    assert annotated.load[annotated.anomaly].max() == metrics.load[400]


def test_pandas_results_have_types_that_work_with_nulls(metrics):
    metrics.loc[3, "load"] = np.nan
    metrics["host"] = pd.Categorical(metrics.host, ["walk", "noise", "flat", "daily"])
    found = periodik.scan(metrics)
    assert (found.host.dtype, str(found.kappa.dtype)) == (metrics.host.dtype, "Int64")
    assert found.periods.tolist() == [[found.period[0]], [], [], []]
    annotated = periodik.annotate(metrics)
    assert annotated.anomaly[3] is pd.NA
    assert 400 in annotated[annotated.anomaly].index


def test_wide_frames_may_have_any_labels(metrics):
    wide = metrics.pivot(index="ts", columns="host", values="load")
    assert periodik.scan(wide).verdict.tolist() == VERDICTS
    assert periodik.scan(wide["daily"]).period_label.tolist() == ["1d"]
    assert periodik.annotate(wide).daily_anomaly.to_numpy(bool).nonzero()[0].tolist() == [400]
    numbered = pd.DataFrame(wide.to_numpy())
    assert periodik.scan(numbered, value=[0, 3]).verdict.tolist() == ["periodic", "drift"]
    assert periodik.annotate(numbered, value=0).columns.tolist() == [0, 1, 2, 3, *ADDED]


@pytest.mark.parametrize("library", [pd, pl])
def test_row_labels_read_back_from_a_file_are_no_series(metrics, tmp_path, library):
    metrics.pivot(index="ts", columns="host", values="load").reset_index().to_csv(
        tmp_path / "a.csv"
    )
    assert list(periodik.scan(library.read_csv(tmp_path / "a.csv"))["verdict"]) == VERDICTS


def test_columns_that_arrow_cannot_hold_come_back_untouched(metrics):
    names = {"id": "host", "time": "ts", "value": "load"}
    odd = metrics.assign(mixed=[1, "a", None, object] * 504, wave=1j, huge=2**70)
    pd.testing.assert_frame_equal(periodik.annotate(odd, **names)[odd.columns], odd)
    frame = pl.from_pandas(metrics).with_columns(
        pl.col("host").cast(pl.Enum(["walk", "noise", "flat", "daily"])),
        pl.Series("thing", [object()] * len(metrics)),
        nothing=None,
        wide=pl.lit(1, pl.Int128),
        huge=pl.lit(2**127 - 1, pl.Int128),
        nested=pl.Series([{"tags": [], "gone": None}] * len(metrics)),
    )
    assert periodik.annotate(frame, **names).drop(ADDED).schema == frame.schema
    assert periodik.scan(frame, **names).schema["host"] == frame.schema["host"]


def test_slices_and_chunks_are_read_from_their_own_rows(metrics):
    expected = periodik.scan(pa.Table.from_pandas(metrics[600:], preserve_index=False)).to_pylist()
    assert periodik.scan(pa.Table.from_pandas(metrics).slice(600)).to_pylist() == expected
    frame = pl.from_pandas(metrics)
    assert (
        periodik.scan(pl.concat([frame[600:777], frame[777:]], rechunk=False)).to_dicts()
        == expected
    )


def test_the_result_of_a_duckdb_query_is_read(metrics):
    with duckdb.connect() as connection:
        connection.register("metrics", metrics)
        found = periodik.scan(connection.execute("from metrics"))
    assert found.select("verdict").fetchall() == [(verdict,) for verdict in VERDICTS]


def test_what_was_inferred_is_logged(metrics, caplog):
    with caplog.at_level(logging.INFO, "periodik"):
        periodik.scan(metrics)
    assert caplog.messages == ["using --id host --time ts --value load"]


def test_rows_that_cannot_be_read_are_warned_of(metrics):
    metrics["ts"] = metrics.ts.astype(str).mask(metrics.index == 5, "soon")
    with pytest.warns(periodik.PeriodikWarning, match="soon") as caught:
        periodik.scan(metrics)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "options",
    [
        {"value": "lode"},
        {"alpha": 2},
        {"tz": "Mars/Olympus"},
        {"min_period": "2d", "max_period": "1d"},
        {"period": "soon"},
        {"time_unit": "days"},
        {"memory": "12"},
    ],
)
def test_errors_have_the_words_of_the_command_line(cli, metrics, tmp_path, options):
    metrics.to_parquet(tmp_path / "in.parquet")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with pytest.raises(periodik.UsageError) as caught:
        periodik.scan(metrics, **options)
    assert isinstance(caught.value, ValueError)
    assert str(caught.value) in cli("scan", tmp_path / "in.parquet", *flags).stderr


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"alfa": 0.1}, TypeError, "no option 'alfa'.*alpha"),
        ({"threshold": 3}, TypeError, "no option 'threshold'"),
        ({"alpha": "low"}, TypeError, "^alpha: "),
        ({"threads": 0}, periodik.UsageError, "threads"),
        ({"threads": -1}, periodik.UsageError, "threads"),
        ({"id": "host", "no_id": True}, periodik.UsageError, "no_id"),
    ],
)
def test_bad_options_are_named(metrics, options, error, words):
    with pytest.raises(error, match=words):
        periodik.scan(metrics, **options)


@pytest.mark.parametrize("frame", ["export.csv", [1, 2, 3], np.ones(9), None])
def test_what_is_no_frame_is_refused(frame):
    with pytest.raises(TypeError, match="expected a pandas, Polars, PyArrow or DuckDB frame"):
        periodik.scan(frame)


def test_a_stream_that_fails_is_an_error_and_not_a_shorter_table(metrics):
    batch = KINDS["batch"](metrics)

    def batches():
        yield batch
        raise OSError("the line went dead")

    with pytest.raises(periodik.DataError, match="the line went dead"):
        periodik.scan(pa.RecordBatchReader.from_batches(batch.schema, batches()))


@pytest.mark.parametrize("kind", KINDS)
def test_time_across_the_columns_comes_back_in_long_form(kind):
    days = [f"2024-02-{day:02}" for day in range(1, 29)]
    cells = np.sin(2 * np.pi * np.arange(28) / 7) + np.array([[0], [5]])
    frame = pd.DataFrame(cells, columns=days).assign(host=["a", "b"])

    with pytest.warns(periodik.PeriodikWarning, match="took time to run across the columns"):
        found = as_arrow(periodik.scan(KINDS[kind](frame)))
    assert found["period_label"].to_pylist() == ["1w"] * 2
    assert as_arrow(periodik.scan(KINDS[kind](frame), across=False, no_id=True)).num_rows == 28
    rows = as_arrow(periodik.annotate(KINDS[kind](frame), across=True))
    assert rows.column_names == ["host", "time", "value", *ADDED]
    assert rows["time"].to_pylist() == days * 2
    assert rows["value"].to_pylist() == cells.ravel().tolist()


def test_rows_are_chosen_by_time_and_results_by_verdict(metrics):
    found = periodik.scan(metrics, only=["periodic", "drift"], sort="host:desc")
    assert list(found["host"]) == ["walk", "daily"]
    assert [list(lengths) for lengths in found["season_lengths"]] == [[], [24]]
    for since in ["2024-01-15", pd.Timestamp("2024-01-15"), pd.Timedelta(hours=167)]:
        assert set(periodik.scan(metrics, since=since)["points"]) == {168}
    daily = periodik.explain(metrics, series="daily", until="2024-01-14", period="24steps")
    means = metrics["load"][: 14 * 24].to_numpy().reshape(14, 24).mean(axis=0)
    assert (daily.peak, daily.season_lengths) == (f"{means.argmax():02}:00", [24])
    assert daily.amplitude == pytest.approx(np.ptp(means), abs=0.1)


def test_the_guess_that_a_series_is_a_counter_can_be_overruled():
    total = np.random.default_rng(1).random(200).cumsum()
    assert "counter" in periodik.detect(total).note
    assert periodik.detect(total, gauge=True).note is None
    assert "counter" in periodik.detect(total - 50, counter=True).note
    with pytest.raises(periodik.UsageError, match="counter cannot be used with gauge"):
        periodik.detect(total, counter=True, gauge=True)


def test_a_series_needs_no_name():
    saw = pl.Series([1.0, 2.0, 9.0] * 30)
    for rows in (saw, saw.to_frame(), pd.Series(saw, name="")):
        assert list(periodik.scan(rows)["period"]) == [3]
        assert list(periodik.annotate(rows)["expected"]) == pytest.approx(saw.to_list())
    assert periodik.scan(saw, value="")["period"].item() == 3
    assert periodik.scan(pl.Series(range(0, 900, 9)), events=True)["period_label"].item() == "9"
    assert periodik.detect(saw).period == 3


@pytest.mark.parametrize("kind", ["UInt64", "uint64[pyarrow]", "Int64", object, "category"])
def test_large_ids_beside_a_null_are_not_rounded(kind):
    top = 2**63 - 1 if kind == "Int64" else 2**64 - 1
    ids = pd.Series([top - 1, top, None] * 30, dtype="UInt64").astype(kind)
    found = periodik.scan(pd.DataFrame({"id": ids, "y": 1.0}), id="id")["id"]
    assert sorted(int(cell) for cell in found.dropna()) == [top - 1, top]
    assert (found.isna().sum(), found.dtype) == (1, ids.dtype)


def test_columns_in_levels_stay_in_levels(metrics):
    wide = metrics.pivot(index="ts", columns="host", values=["load"]).reset_index()
    found = periodik.annotate(wide, time="ts", prefix="pk_")
    assert found.columns.names == [None, "host"]
    pd.testing.assert_frame_equal(found.iloc[:, :5], wide)
    assert found["load", "pk_daily_anomaly"].to_numpy().nonzero()[0].tolist() == [400]

    for value in [("load", "daily"), [("load", "daily")]]:
        one = periodik.annotate(wide, time=("ts", ""), value=value)
        assert one["anomaly"].tolist() == found["load", "pk_daily_anomaly"].tolist()
        assert periodik.explain(wide, value=value).period_label == "1d"


@pytest.mark.parametrize("is_index", [False, True])
def test_datetimes_with_varying_offsets_keep_their_wall_clock(is_index):
    times = pd.date_range("2024-03-10", periods=840, freq="h", tz="Europe/Berlin")
    load = 20.0 * (times.hour == 9) + np.random.default_rng(0).normal(size=840)
    offsets = pd.Series([datetime.fromisoformat(at.isoformat()) for at in times], dtype=object)
    frame = pd.DataFrame({"ts": offsets, "load": load})
    found = periodik.annotate(frame.set_index("ts") if is_index else frame)
    assert not found["anomaly"].any()
    expected = periodik.annotate(frame.assign(ts=times))
    np.testing.assert_allclose(found["score"], expected["score"])


@pytest.mark.parametrize(
    ("raised", "caught"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError("no KeyboardInterrupt here"), periodik.DataError),
    ],
)
def test_ctrl_c_in_a_python_reader_is_still_ctrl_c(raised, caught):
    batch = pa.record_batch({"y": [1.0, 2.0]})

    def batches():
        yield batch
        raise raised

    with pytest.raises(caught):
        periodik.scan(pa.RecordBatchReader.from_batches(batch.schema, batches()))


def test_an_enum_of_ids_keeps_its_type_unless_a_silent_series_is_not_in_it(metrics):
    rows = pl.from_pandas(metrics).filter(pl.col("host").is_in(["daily", "flat"]))
    hosts, is_new = pl.Enum(["flat", "daily"]), pl.col("ts") >= datetime(2024, 1, 20)
    found = periodik.scan(rows.cast({"host": hosts}))["host"]
    assert (found.dtype, found.to_list()) == (hosts, ["daily", "flat"])
    new = rows.filter(is_new, host="flat").cast({"host": pl.Enum(["flat"])})
    incidents = periodik.fit(rows.filter(~is_new)).alerts(new)
    assert incidents.select("host", "kind").rows() == [("daily", "silent")]
