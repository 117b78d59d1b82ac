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


def test_python(run):
    assert run("python.md")["found"].components[0].label == "1y"


def test_polars(run):
    names = run("polars.md")
    expected = names["periodik"].scan(names["frame"])
    assert names["found"].sort("series").equals(expected)
    assert names["anomalies"].equals(names["periodik"].annotate(names["frame"]).filter("anomaly"))


def test_arrays_and_forecasters(run):
    names = run("arrays.md")
    assert (names["residuals"].shape, names["features"].shape) == ((3, 600), (3, 11))
    assert names["features"][:, 5].tolist() == [24, 1, 1]
    assert np.std(names["forecast"] - names["matrix"][0, 500:]) < 1.2
    assert list(names["parts"].seasonal) == ["seasonal_24", "seasonal_168"]
    assert names["tomorrow"][9:].mean() - names["tomorrow"][:9].mean() == pytest.approx(8, abs=1)
