import numpy as np
import pandas as pd
import polars as pl
import pytest

import periodik


def test_cycles_are_those_of_the_command_line(cli, data, tmp_path):
    found = periodik.cycles(pl.read_csv(data / "heap.csv"))
    assert cli("cycles", data / "heap.csv", "-o", tmp_path / "cycles.parquet").returncode == 0
    assert found.height > 40
    assert found.equals(pl.read_parquet(tmp_path / "cycles.parquet"))


def test_a_ring_has_stages_and_a_jitter(data):
    found = periodik.explain(pd.read_csv(data / "heap.csv"), thorough=True)
    assert (found.state_kind, found.map) == ("stage", [1, 2, 3, 0])
    assert 0.25 < found.jitter < 0.45


def test_stretches_keep_the_zone_of_their_times():
    times = pd.date_range("2024-01-01", periods=1200, freq="min", tz="Asia/Tokyo")
    rows = np.arange(1200)
    load = np.random.default_rng(1).normal(size=1200) + 5 * (rows >= 700) * (rows % 20 < 10)
    found = periodik.segment(pd.DataFrame({"time": times, "load": load}))
    assert found["start"].dtype == times.dtype
    assert (found["change"][1], found["period_label"][1]) == ("started", "20m")
    assert len(found) == 2
    assert abs(found["start"][1] - times[700]) < pd.Timedelta("20min")


def test_a_short_series_gets_no_cycles_and_a_warning():
    with pytest.warns(periodik.PeriodikWarning, match="too short for five"):
        assert periodik.cycles(pd.DataFrame({"y": [0, 1, 2, 3, 9] * 4})).empty
