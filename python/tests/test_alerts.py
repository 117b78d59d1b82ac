import io
from datetime import timedelta

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import periodik


@pytest.fixture
def flights(data):
    return pd.read_csv(data / "departures.csv", parse_dates=["hour"])


def test_the_incidents_are_the_command_lines(flights, data, cli):
    listed = io.StringIO(cli("alerts", data / "departures.csv").stdout)
    expected = pd.read_csv(listed, parse_dates=["start", "end", "raised"])
    assert len(expected) > 0
    assert_frame_equal(periodik.alerts(flights), expected, check_dtype=False)


def test_the_options_choose_among_them(flights):
    def starts(**options):
        return periodik.alerts(pl.from_pandas(flights), **options)["start"].dt.day().to_list()

    assert starts(for_=timedelta(hours=3)) == starts(direction="down", min_change="50%") == [8]
    assert starts(sensitivity=0.1) == starts(min_change=500) == []
    storm = pd.DataFrame({"date": pd.to_datetime(["2013-02-08", "2013-02-09"])})
    assert starts(direction="down", ignore=storm) == []
    assert starts(for_="3h", now=pd.Timestamp("2013-03-06")) == [8, 4]
    with pytest.raises(periodik.UsageError, match="up, down or both"):
        starts(direction="sideways")


def test_a_model_follows_an_incident_from_day_to_day(flights):
    model = periodik.fit(flights[flights.hour < "2013-02-08"])
    days = [flights[flights.hour.dt.strftime("%m-%d") == day] for day in ("02-08", "02-09")]
    assert_frame_equal(model.alerts(days[0]), model.alerts(days[0]))
    found = pd.concat([model.update_alerts(day, direction="down") for day in days])
    assert (found.start.nunique(), found.ongoing.tolist()) == (1, [True, False])


def test_annotate_adds_what_is_asked_for_and_passes_over_holidays(flights):
    storm = pd.DataFrame({"start": ["2013-02-08"], "end": ["2013-02-09"]})
    rows = periodik.annotate(flights, band=True, components=True, ignore=storm)
    assert list(rows.columns[-4:]) == ["seasonal_1d", "seasonal_1w", "lower", "upper"]
    during = rows[rows.hour.between("2013-02-08 16:00", "2013-02-08 20:00")]
    assert (during.departures < during.lower).all()
    assert not during.anomaly.any()
    assert "seasonal_3" in periodik.annotate(flights, components=3)
    assert periodik.fit(flights, ignore=storm) != periodik.fit(flights)
