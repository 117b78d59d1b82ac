import json

import pandas as pd
import polars as pl
import pytest

import periodik

NAMES = {"id": "host", "time": "ts", "value": "load"}


@pytest.fixture
def stream(metrics):
    return metrics[metrics.host.isin(["daily", "flat"])].sort_values("ts", kind="stable")


def told(events):
    return list(zip(events["event"], events["host"], events["kind"], strict=True))


SPIKE = [("raised", "daily", "high"), ("resolved", "daily", "high")]


def test_batches_give_the_events_of_the_whole(stream):
    whole = periodik.Watcher(**NAMES).update(stream)
    assert told(whole) == SPIKE
    assert whole.start[0] == pd.Timestamp("2024-01-17 16:00")
    watcher = periodik.Watcher(**NAMES)
    parts = [watcher.update(pl.from_pandas(stream[i : i + 37])) for i in range(0, len(stream), 37)]
    assert told(pl.concat(parts)) == SPIKE
    assert watcher.series_count == 2
    assert 'periodik_period_seconds{host="daily"} 86400\n' in watcher.metrics()


def test_the_command_goes_on_from_its_state(stream, cli, tmp_path):
    with periodik.Watcher(tmp_path / "state", **NAMES) as watcher:
        assert told(watcher.update(stream[:804])) == SPIKE[:1]
        with pytest.raises(periodik.FileError, match="another watcher"):
            periodik.Watcher(tmp_path / "state")
    stream.to_csv(tmp_path / "rows.csv", index=False)
    done = cli("watch", tmp_path / "rows.csv", "--state", tmp_path / "state")
    assert [json.loads(line)["event"] for line in done.stdout.splitlines()] == ["resolved"]
    with pytest.raises(periodik.PeriodikError, match="closed"):
        watcher.update(stream)


def test_events_come_again_after_a_block_that_raised(stream, tmp_path):
    with pytest.raises(KeyError), periodik.Watcher(tmp_path / "state", **NAMES) as watcher:
        watcher.update(stream)["no such column"]
    with periodik.Watcher(tmp_path / "state", **NAMES) as watcher:
        assert told(watcher.update(stream)) == SPIKE


def test_it_learns_history_and_notices_silence(stream):
    watcher = periodik.Watcher(**NAMES, forget="3d")
    watcher.learn(stream[:900])
    assert watcher.update(stream[900:]).empty
    silent = [("raised", "daily", "silent"), ("raised", "flat", "silent")]
    assert told(watcher.advance(pd.Timestamp("2024-01-23"))) == silent


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_silent_series_keeps_a_name_that_the_batch_has_no_category_for(stream, kind):
    watcher, rest = periodik.Watcher(**NAMES), stream[900:].query("host == 'flat'")
    watcher.learn(stream[:900])
    if kind is pd.DataFrame:
        rest = rest.assign(host=pd.Categorical(list(rest.host)))
    else:
        rest = pl.from_pandas(rest).cast({"host": pl.Enum(["flat"])})
    assert told(watcher.update(rest)) == [("raised", "daily", "silent")]


def test_the_events_of_a_call_that_was_cut_short_come_with_the_next(stream, tmp_path):
    watcher = periodik.Watcher(tmp_path / "state", **NAMES)
    with pytest.raises(periodik.PeriodikWarning):
        watcher.update(pd.concat([stream, stream[:1]]))
    with pytest.raises(periodik.PeriodikError, match="would lose its events"):
        watcher.save()
    assert told(watcher.update(stream[:0])) == SPIKE
    watcher.save()


def test_a_replay_and_a_series_too_many_are_warned_of(stream):
    watcher = periodik.Watcher(**NAMES, max_series=1)
    with pytest.warns(periodik.PeriodikWarning, match="refused, since --max-series is 1"):
        watcher.update(stream)
    with pytest.warns(periodik.PeriodikWarning, match="passed over"):
        assert watcher.update(stream[stream.host == "daily"]).empty
