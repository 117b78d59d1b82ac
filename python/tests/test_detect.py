import doctest
import json
import pickle
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import periodik

DAY = 86_400
WAVE = np.sin(2 * np.pi * np.arange(480) / 24) + np.random.default_rng(1).normal(0, 0.3, 480)
HOURS = pd.date_range("2024-01-01", periods=480, freq="h")


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        iter,
        np.ndarray.tolist,
        lambda y: y.astype(">f8"),
        lambda y: y.astype(object),
        lambda y: np.repeat(y, 2)[::2],
        lambda y: [Decimal(v) for v in y],
        pd.Series,
        lambda y: pd.Series(y, dtype="Float64"),
        lambda y: pd.Series(y, dtype="float64[pyarrow]"),
        pl.Series,
        pa.array,
        lambda y: pa.chunked_array([y[:100], y[100:]]),
    ],
)
def test_every_container_gives_the_same_answer(container):
    found = periodik.detect(container(WAVE))
    assert (found.verdict, found.kappa, found.season_length) == ("periodic", 1, 24)
    assert found == periodik.detect(WAVE)


@pytest.mark.parametrize("gap", [None, np.nan, np.inf, pd.NA])
def test_gaps_keep_their_place(gap):
    values = [gap if row % 7 == 3 else y for row, y in enumerate(WAVE.tolist())]
    found = periodik.detect(values)
    assert (found.season_length, found.points) == (24, 411)


def test_masked_values_are_gaps():
    assert periodik.detect(np.ma.array(WAVE, mask=np.arange(480) % 7 == 3)).points == 411


@pytest.mark.parametrize(
    "times",
    [
        HOURS,
        HOURS.to_numpy(),
        HOURS.to_numpy().astype("datetime64[h]"),
        list(HOURS.to_numpy()),
        list(HOURS.to_pydatetime()),
        HOURS.tz_localize("Asia/Kolkata"),
        HOURS.tz_localize(timezone(timedelta(hours=-3, minutes=-30))),
        HOURS.tz_localize("dateutil/Europe/Paris"),
        HOURS.to_period(),
        HOURS - HOURS[0],
        [timedelta(hours=hour) for hour in range(480)],
        HOURS.strftime("%Y-%m-%dT%H:%M"),
        HOURS.as_unit("ns").asi8,
        pl.Series(HOURS.to_numpy()),
    ],
)
def test_times_of_every_kind_give_a_day(times):
    found = periodik.detect(WAVE, times)
    assert (found.period_label, found.period_unit, found.season_length) == ("1d", "s", 24)
    assert found.period == pytest.approx(DAY, rel=0.005)


def test_a_series_brings_its_time_index():
    series = pd.Series(WAVE, HOURS, name="load, total").sample(frac=0.8, random_state=0)
    assert periodik.detect(series).period_label == "1d"
    assert periodik.detect(series.sort_index(), no_time=True).period_unit == "rows"
    assert periodik.detect(series.rename_axis(series.name)).period_label == "1d"
    years = pd.Series(WAVE, pd.Index(1000 + 2 * np.arange(480), name="year"))
    assert periodik.detect(years).period == pytest.approx(48, rel=0.005)


def test_row_labels_that_are_no_times_are_passed_over():
    labels = [f"row {row}" for row in range(480)]
    assert periodik.detect(pd.Series(WAVE, labels)) == periodik.detect(WAVE)


def test_the_wall_clock_of_the_index_is_followed():
    hours = pd.date_range("2024-03-17", periods=672, freq="h", tz="Europe/Berlin")
    job = 20.0 * (hours.hour == 9) + np.random.default_rng(2).normal(size=672)
    zoned = periodik.detect(pd.Series(job, hours))
    assert (zoned.period_label, zoned.note) == ("1d", "follows the wall clock")
    assert zoned == periodik.detect(job, hours.tz_convert("UTC"), tz=hours.tz)
    assert zoned.strength > periodik.detect(job, hours.tz_convert("UTC")).strength


def test_dates_states_events_and_uneven_times():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(140)]
    assert periodik.detect([day.weekday() > 4 for day in days], days).period_label == "1w"
    assert periodik.detect(["idle", "load", "idle", "run", "cool"] * 20).period == 5
    beats = [datetime(2024, 1, 1) + timedelta(seconds=300 * k + k * k % 7) for k in range(100)]
    assert periodik.detect(beats, events=True).period == pytest.approx(300, rel=0.001)
    times = np.random.default_rng(3).uniform(0, 200, 150)
    star = periodik.detect(np.sin(2 * np.pi * times / 0.77), times, min_period=0.5)
    assert (star.period, star.period_unit) == (pytest.approx(0.77, rel=0.001), "time")


@pytest.mark.parametrize(
    ("values", "verdict", "kappa"),
    [
        ([], "too_short", None),
        ([None] * 20, "too_short", None),
        ([1, 2, 3], "too_short", None),
        ([5] * 50, "constant", 0),
        (np.random.default_rng(4).normal(size=500), "noise", 0),
        (np.random.default_rng(4).normal(size=500).cumsum(), "drift", 0),
    ],
)
def test_no_period_is_a_normal_answer(values, verdict, kappa):
    found = periodik.detect(values)
    assert (found.verdict, found.kappa, found.period, found.periods) == (verdict, kappa, None, [])
    assert not found.is_periodic
    assert verdict in repr(found)
    assert ElementTree.fromstring(found._repr_svg_()).tag.endswith("svg")


@pytest.mark.parametrize(
    "limit", ["12h", 43_200, timedelta(hours=12), pd.Timedelta("12h"), np.timedelta64(12, "h")]
)
def test_a_period_may_be_text_a_number_or_a_duration(limit):
    assert not periodik.detect(WAVE, HOURS, max_period=limit).is_periodic
    assert periodik.detect(WAVE, HOURS, min_period=limit).period_label == "1d"


def test_named_periods_are_the_only_ones_tested():
    assert not periodik.detect(WAVE, period=17).is_periodic
    assert periodik.detect(WAVE, period=[17, 24]).season_length == 24
    assert periodik.detect(WAVE, HOURS, period="17h,1d").period_label == "1d"


def test_the_evidence_is_enough_to_work_kappa_out_again():
    found = periodik.detect(WAVE)
    counts = np.zeros_like(found.counts)
    for a, b in zip(found.state_sequence, found.state_sequence[found.stride :], strict=False):
        if a is not None and b is not None:
            counts[a, b] += 1
    assert counts.tolist() == found.counts
    assert counts.argmax(axis=1).tolist() == found.map
    assert periodik.graph(enumerate(found.map)).kappa == found.kappa == 1


def test_explain_equals_the_command_line(cli, data):
    found = periodik.explain(pd.read_csv(data / "sampler.csv"), series="co2")
    printed = cli("explain", data / "sampler.csv", "--series", "co2", "--format", "json")
    expected = json.loads(printed.stdout)
    assert [vars(candidate) for candidate in found.rejected] == expected.pop("rejected")
    for name in expected.keys() - {"series", "column", "q_value"}:
        assert getattr(found, name) == expected[name], name
    told = cli("explain", data / "sampler.csv", "--series", "co2", "--format", "table")
    assert told.stdout.startswith(found.describe())


def test_a_detection_prints_draws_and_pickles():
    values = pd.Series(WAVE.copy(), HOURS, name="<b>load</b>")
    found = periodik.detect(values)
    picture = found._repr_svg_()
    values[:] = 0.0
    assert repr(found).startswith("Detection(verdict='periodic', kappa=1, period_label='1d'")
    assert "<b>load</b>" in "".join(ElementTree.fromstring(picture).itertext())
    assert "<b>load" not in found.to_html()
    assert found.to_png().startswith(b"\x89PNG")
    assert "digraph" in found.to_dot()
    copy = pickle.loads(pickle.dumps(found))
    assert (copy, copy.to_svg()) == (found, picture)


@pytest.mark.parametrize(
    "values", [5, "abc", {1: 2}, np.ones((9, 2)), [[1, 2]] * 9, [1j] * 9, np.float64(1)]
)
def test_what_is_no_series_is_refused(values):
    with pytest.raises(TypeError):
        periodik.detect(values)


def test_an_empty_series_is_too_short_whatever_is_asked():
    assert periodik.detect(pd.Series(WAVE, HOURS)[:0], min_period="1d").verdict == "too_short"
    assert periodik.detect([], events=True).verdict == "too_short"


def test_times_and_values_must_pair_up():
    with pytest.raises(periodik.UsageError, match="479 times but 480 values"):
        periodik.detect(WAVE, HOURS[1:])


@pytest.mark.parametrize("module", [periodik, periodik.detect, periodik.graph])
def test_the_examples_in_docstrings_run(module):
    test = doctest.DocTestParser().get_doctest(module.__doc__, dict(vars(periodik)), "", "", 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


def test_each_period_has_its_own_interval_strength_and_shape():
    times = pd.date_range("2024-01-03", periods=24 * 7 * 8, freq="h")
    day, week = 6.0 * (times.hour == 9), 2.0 * (times.day_of_week == 5)
    noise = np.random.default_rng(0).normal(scale=0.1, size=len(times))
    found = periodik.detect(day + week + noise, times)
    assert [period.length for period in found.components] == found.periods
    first = found.components[0]
    assert (first.low, first.high) == (found.period_low, found.period_high)
    assert (first.label, found.timedelta) == ("1d", timedelta(days=1))

    daily, weekly = found.components
    assert weekly.timedelta == timedelta(weeks=1)
    assert weekly.low <= weekly.length <= weekly.high
    assert daily.strength > weekly.strength > 0.1
    np.testing.assert_allclose(daily.shape, 6.0 * (np.arange(24) == 9) - 6 / 24, atol=0.15)
    np.testing.assert_allclose(weekly.shape, 2.0 * (np.arange(168) // 24 == 5) - 2 / 7, atol=0.2)
    assert pickle.loads(pickle.dumps(found)).components == found.components


def test_the_spectrum_peaks_at_the_period_and_in_its_unit():
    steps = np.arange(600)
    values = np.sin(2 * np.pi * steps / 20) + np.random.default_rng(0).normal(size=600)
    for times, period in [(None, 20), (pd.date_range("2024", periods=600, freq="min"), 1200)]:
        spectrum = periodik.detect(values, times).spectrum
        assert len(spectrum.frequencies) == len(spectrum.power) == len(spectrum.drift)
        assert 1 / spectrum.frequencies[np.argmax(spectrum.power)] == pytest.approx(
            period, rel=0.02
        )
    assert periodik.detect(values).timedelta is None
    nothing = periodik.detect([])
    assert (nothing.components, nothing.spectrum, nothing.timedelta) == ([], None, None)
    assert periodik.detect(list("abc") * 20).components[0].shape == []


@pytest.mark.parametrize("first", [2**60, 2**63 + 5, 2**70])
def test_large_integer_times_beside_a_gap_are_not_rounded(first):
    times, values = [first + 3 * step for step in range(90)], [1.0, 2.0, 9.0] * 30
    kinds = [times, [*times[:-1], None]]
    if first < 2**64:
        kinds += [np.array(times, np.uint64), pd.Series(kinds[1], dtype="UInt64")]
    for cells in kinds:
        assert periodik.detect(values, cells, time_unit="none").period == 9
