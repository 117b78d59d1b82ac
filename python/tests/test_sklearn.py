import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import periodik
from periodik.sklearn import Deseasonalizer, PeriodFeatures

STEPS = np.arange(600)
CYCLE = 5 * np.sin(2 * np.pi * STEPS / 24)


@pytest.fixture
def series():
    """A cycle on a trend, and noise, with one series in each column."""
    noise = np.random.default_rng(3).normal(scale=0.3, size=(600, 2))
    return noise + np.column_stack([CYCLE + STEPS / 100, 0 * STEPS])


@estimator_checks.parametrize_with_checks([PeriodFeatures(), Deseasonalizer()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [PeriodFeatures(), Deseasonalizer()], ids=repr)
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_its_further_checks_of_names(estimator, name):
    getattr(estimator_checks, name)(type(estimator).__name__, estimator)


def test_the_features_are_the_scans_and_feed_a_classifier(series):
    features = PeriodFeatures().set_output(transform="pandas").fit_transform(series.T)
    found = periodik.scan(series.T)
    assert features["is_periodic"].tolist() == features["period_count"].tolist() == [1, 0]
    assert features["period"].tolist() == [found["period"][0], 0]
    assert features["p_value"][0] == found["p_value"][0]
    assert features["amplitude"][0] == pytest.approx(10, rel=0.05)

    rows = np.random.default_rng(0).normal(size=(40, 240))
    labels = np.arange(40) % 2
    rows += labels[:, None] * CYCLE[:240]
    rows[:4, 200:] = np.nan
    classifier = make_pipeline(PeriodFeatures(), LogisticRegression()).fit(rows[:20], labels[:20])
    assert classifier.score(rows[20:], labels[20:]) == 1


def test_a_row_that_is_too_short_gives_finite_features():
    assert PeriodFeatures().fit_transform(np.ones((1, 3))).tolist() == [
        [0, 0, 0, 1, 0, 1, *[0] * 5]
    ]


def test_the_cycle_is_taken_out_and_put_back(series):
    series[50, 0] = np.nan
    remover = Deseasonalizer().fit(series)
    flat = remover.transform(series)
    assert np.nanstd(flat[:, 0] - STEPS / 100) < 0.33
    np.testing.assert_array_equal(flat[:, 1], series[:, 1])
    np.testing.assert_allclose(remover.inverse_transform(flat), series, atol=1e-12)
    np.testing.assert_array_equal(Deseasonalizer(axis=1).fit_transform(series.T), flat.T)


@pytest.mark.parametrize(
    ("first", "last", "start"), [(490, 600, None), (7, 497, 7), (550, 560, 550)]
)
def test_later_rows_keep_the_phase(series, first, last, start):
    remover = pickle.loads(pickle.dumps(Deseasonalizer().fit(series[:490])))
    cycles = remover.inverse_transform(np.zeros((last - first, 2)), start=start)
    np.testing.assert_allclose(cycles, np.c_[CYCLE, 0 * CYCLE][first:last], atol=0.25)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=600, freq="h"),
        pd.date_range("2024-01-01", periods=600, freq="h", tz="Asia/Tokyo"),
        pd.period_range("2024-01-01", periods=600, freq="h"),
        pd.RangeIndex(1000, 2200, 2),
        pd.timedelta_range(0, periods=600, freq="h"),
        pd.Index(pd.date_range("2024-01-01", periods=600).date),
        pd.date_range("2024-01-01", periods=600, freq="h", tz="Asia/Tokyo").astype(object),
        pd.Index(STEPS / 10),
    ],
)
def test_an_index_says_when_each_row_is(series, index):
    frame = pd.DataFrame(series, index, ["a", "b"])
    remover = Deseasonalizer().fit(frame.iloc[:490])
    rows = np.random.default_rng(0).permutation(600)[:200]
    cycles = series[rows] - remover.transform(frame.iloc[rows])
    np.testing.assert_allclose(cycles[:, 0], CYCLE[rows], atol=0.25)
    np.testing.assert_allclose(
        remover.inverse_transform(np.zeros((9, 2)))[:, 0], CYCLE[490:499], atol=0.25
    )


def test_a_series_that_only_rises_loses_its_cycle_too(series):
    rising = series[:, :1] + 20 * STEPS[:, None]
    assert "counter" in periodik.scan(rising.T)["note"][0]
    remover = Deseasonalizer().fit(rising[:490])
    flat = np.r_[remover.transform(rising[:490]), remover.transform(rising[490:])]
    np.testing.assert_allclose((rising - flat)[:, 0], CYCLE, atol=0.25)


def test_a_forecast_of_the_target_gets_its_cycle_back(series):
    model = TransformedTargetRegressor(LinearRegression(), transformer=Deseasonalizer())
    forecast = model.fit(STEPS[:490, None], series[:490, 0]).predict(STEPS[490:, None])
    np.testing.assert_allclose(forecast, (CYCLE + STEPS / 100)[490:], atol=0.3)


def test_mistakes_are_named(series):
    with pytest.warns(periodik.PeriodikWarning, match="set axis=1"):
        Deseasonalizer().fit(series[:48].T)
    with pytest.warns(periodik.PeriodikWarning, match="write 7d or 7steps"):
        Deseasonalizer(period=7).fit(pd.DataFrame(series, pd.date_range("2024", periods=600)))
    for transformer in (PeriodFeatures(alpha=7), Deseasonalizer(alpha=7)):
        with pytest.raises(periodik.UsageError, match="alpha"):
            transformer.fit(series)
    with pytest.raises(periodik.UsageError, match="axis must be 0 or 1"):
        Deseasonalizer(axis=2).fit(series)
    remover = Deseasonalizer().fit(series)
    with pytest.raises(periodik.UsageError, match="has 1 series, but 2 were fitted"):
        remover.inverse_transform(series[:, :1])
    with pytest.raises(periodik.UsageError, match="start must be"):
        remover.transform(series, start=-1)
    with pytest.raises(periodik.UsageError, match="index of datetime64"):
        remover.inverse_transform(pd.DataFrame(series, pd.date_range("2024", periods=600)))
