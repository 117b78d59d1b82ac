"""The examples in the docs run, and give what they say."""

import re

import numpy as np
import pytest


@pytest.fixture
def run(data, tmp_path, monkeypatch):
    """Runs a page's Python examples in turn, and gives their variables."""
    (tmp_path / "data").symlink_to(data)
    monkeypatch.chdir(tmp_path)

    def run(page):
        text, names = (data.parent / "docs" / page).read_text(encoding="utf-8"), {}
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, names)
        return names

    return run


def test_readme(run):
    names = run("../README.md")
    found = names["found"]
    assert (found.period, found.period_label, found.season_length) == (31556952, "1y", 52)
    stretches = names["periodik"].segment(names["pd"].read_csv("data/surge.csv"))
    assert list(stretches.start) == pytest.approx([0, 50], abs=1)
    assert list(stretches.period) == pytest.approx([2.07, 0.69], rel=0.02)


def test_python(run):
    names = run("python.md")
    assert names["found"].components[0].label == "1y"
    odd_hours = names["periodik"].annotate(names["flights"]).query("anomaly")
    assert len(odd_hours["2013-02-08":"2013-02-09"]) > len(odd_hours) / 2


def test_polars(run):
    names = run("polars.md")
    expected = names["periodik"].scan(names["frame"])
    assert names["found"].sort("series").equals(expected)
    flagged = names["periodik"].annotate(names["frame"], threshold=3).filter("anomaly")
    assert flagged.height > 0
    assert names["anomalies"].equals(flagged)


def test_arrays_and_forecasters(run):
    names = run("arrays.md")
    assert (names["residuals"].shape, names["features"].shape) == ((3, 600), (3, 11))
    assert names["features"][:, 5].tolist() == [24, 1, 1]
    assert np.std(names["forecast"] - names["matrix"][0, 500:]) < 1.2
    assert list(names["parts"].seasonal) == ["seasonal_24", "seasonal_168"]
    assert names["tomorrow"][9:].mean() - names["tomorrow"][:9].mean() == pytest.approx(8, abs=1)


def test_monitoring(run):
    events = run("monitoring.md")["events"]
    blizzard = events[events.start.astype(str).str.startswith("2013-02-08")]
    assert list(blizzard.event) == ["raised", "resolved"]
