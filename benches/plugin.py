"""Times the Polars expressions and a NumPy matrix beside the calls on the same frame.

    python benches/plugin.py [--series 10000] [--points 1024] [--runs 5]

Half the series have a daily cycle and half are random walks, in hourly steps. One more table is
like metrics, with a day, a week and spikes. The jobs take turns, and it checks that they all agree.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import periodik
from periodik.polars import Namespace

NAMES = {"id": "id", "time": "ds", "value": "y"}


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def race(jobs: dict[str, Callable[[], object]], runs: int) -> None:
    """Prints the median elapsed and CPU time of each job, and of their ratios to the first job's.

    A ratio is taken within a round, since a shared machine's pace changes from one to the next.
    """
    seconds = np.empty((len(jobs), runs, 2))
    for run in range(runs):
        for place, job in enumerate(jobs.values()):
            start = clocks()
            job()
            seconds[place, run] = clocks() - start
    medians = np.median(seconds, axis=1), np.median(seconds / seconds[0], axis=1)
    for name, (elapsed, cpu), ratios in zip(jobs, *medians, strict=True):
        print(f"{name:<28}{elapsed:6.2f} s ({ratios[0]:.2f}){cpu:7.2f} s CPU ({ratios[1]:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--points", type=int, default=1024)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    ids, steps = np.arange(args.series), np.arange(args.points)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(args.series, args.points))
    days = 2 * np.sin(2 * np.pi * steps / 24 + ids[:, None])
    matrix = np.where(ids[:, None] % 2, noise.cumsum(axis=1), noise + days)
    hours = np.datetime64("2024-01-01", "us") + steps.astype("timedelta64[h]")
    rows = {"id": ids.repeat(args.points), "ds": np.tile(hours, args.series), "y": matrix.ravel()}
    frame, y = pl.DataFrame(rows), Namespace(pl.col("y"))
    # Annotating is slower, so it gets a fifth of the series.
    few = frame.head(args.series // 5 * args.points)

    def detected(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.group_by("id").agg(y.detect("ds")).unnest("y")

    def annotated() -> pl.DataFrame:
        return few.with_columns(found=y.annotate("ds").over("id")).unnest("found")

    named = frame.with_columns(pl.format("host-{}", "id").alias("id"))
    spikes = 100 * rng.random(noise.shape) * (rng.random(noise.shape) < 0.005)
    metrics = np.exp(3 + noise / 10 + days / 2 + (steps // 24 % 7 < 5) / 2) + spikes
    tables = {
        "by id": frame,
        "by id, as text": named,
        "sorted by text": named.sort("id", maintain_order=True),
        "by time": frame.sort("ds"),
        "of metrics": named.with_columns(y=metrics.ravel()),
    }
    for order, table in tables.items():
        jobs = {
            f"scan, rows {order}": lambda table=table: periodik.scan(table, **NAMES),
            "  group_by().agg(detect)": lambda table=table: detected(table),
            "  Polars' grouping alone": lambda table=table: table.group_by("id").agg("ds", "y"),
        }
        race(jobs, args.runs)
        expected = periodik.scan(table, **NAMES).drop("q_value")
        assert_frame_equal(detected(table).sort("id").drop("q_value"), expected, check_exact=True)

    jobs = {"annotate": lambda: periodik.annotate(few, **NAMES), "  annotate().over()": annotated}
    race(jobs, args.runs)
    assert_frame_equal(annotated(), periodik.annotate(few, **NAMES), check_exact=True)

    def untimed() -> pl.DataFrame:
        return periodik.scan(frame, id="id", value="y", no_time=True)

    race(
        {"scan, with no time": untimed, "  scan(matrix)": lambda: periodik.scan(matrix)}, args.runs
    )
    np.testing.assert_array_equal(periodik.scan(matrix)["period"], untimed()["period"].to_numpy())
    print("The results are equal.")


if __name__ == "__main__":
    main()
