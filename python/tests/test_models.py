import copy
import pickle

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import periodik


@pytest.fixture
def history(metrics):
    return metrics[metrics.ts < "2024-01-15"]


@pytest.fixture
def new(metrics):
    return metrics[metrics.ts >= "2024-01-15"]


def test_a_model_finds_the_spike_in_new_rows_and_stays_as_it_is(history, new):
    model = periodik.fit(history)
    annotated = model.annotate(new)
    assert annotated[annotated.anomaly & (annotated.host == "daily")].index.tolist() == [400]
    assert not model.annotate(new, threshold=1000).anomaly.any()
    assert model == periodik.fit(history)
    assert (model.series_count, repr(model)) == (4, "<periodik.Model of 4 series>")


def test_a_stream_may_be_cut_anywhere(history, new):
    model = periodik.fit(history)
    whole, before = model.annotate(new), copy.copy(model)
    days = [model.update(day) for _, day in new.groupby(new.ts.dt.day)]
    assert_frame_equal(pd.concat(days).sort_index(), whole, check_exact=True)
    assert model != before


def test_a_model_pickles(history, new):
    model = periodik.fit(history)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded == model
    assert_frame_equal(loaded.annotate(new), model.annotate(new), check_exact=True)


def test_models_pass_to_and_from_the_command_line(cli, history, new, tmp_path):
    ours, theirs, out = (tmp_path / name for name in ["ours.json", "theirs.json", "out.parquet"])
    history.to_parquet(tmp_path / "history.parquet", index=False)
    new.to_parquet(tmp_path / "new.parquet", index=False)
    model = periodik.fit(history)
    model.save(ours)
    cli("annotate", tmp_path / "history.parquet", "--save-model", theirs)
    assert ours.read_text() == theirs.read_text()
    assert periodik.Model.load(str(theirs)) == model
    cli("annotate", tmp_path / "new.parquet", "--model", ours, "-o", out)
    assert pd.read_parquet(out).score.tolist() == model.annotate(new).score.tolist()


def test_a_series_that_the_model_has_not_seen_is_kept_with_nulls(history, new):
    model = periodik.fit(history[history.host != "walk"])
    with pytest.warns(periodik.PeriodikWarning, match="walk"):
        annotated = model.annotate(new)
    assert annotated.score.isna().tolist() == (new.host == "walk").tolist()


def test_a_failed_update_changes_nothing(history, new):
    model = periodik.fit(history)
    with pytest.raises(periodik.ModelError, match="does not fit"):
        model.update(new.drop(columns="ts"))
    assert model == periodik.fit(history)


def test_bad_files_are_named(history, tmp_path):
    model = periodik.fit(history)
    with pytest.raises(OSError, match=r"absent\.json"):
        periodik.Model.load(tmp_path / "absent.json")
    with pytest.raises(periodik.FileError, match="cannot write"):
        model.save(tmp_path / "no folder" / "model.json")
    with pytest.raises(periodik.ModelError, match="damaged"):
        periodik.Model.from_json(model.to_json()[:200])
    with pytest.raises(periodik.ModelError, match="newer periodik"):
        periodik.Model.from_json('{"format": "periodik-model", "version": 999}')
