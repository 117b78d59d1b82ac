"""Times one scan from the command line, from Python and on Spark, and checks that they agree.

    python benches/dataframes.py target/release/periodik [--series 20000] [--runs 3] [--spark]

Half the series have a daily cycle and half are random walks. Each has 1,024 hourly points.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import periodik

POINTS = 1024
SERIES_PER_FILE = 5000
CORES = 2


def write_table(folder: Path, series: int) -> None:
    """Writes a row for each point, and in `arrays` beside it a row for each series."""
    folder.mkdir()
    folder.with_name("arrays").mkdir()
    rng, steps = np.random.default_rng(0), np.arange(POINTS)
    hours = np.datetime64("2024-01-01", "us") + steps.astype("timedelta64[h]")
    for first in range(0, series, SERIES_PER_FILE):
        ids = np.arange(first, min(first + SERIES_PER_FILE, series))
        noise = rng.normal(size=(len(ids), POINTS))
        days = 2 * np.sin(2 * np.pi * steps / 24 + ids[:, None])
        y = np.where(ids[:, None] % 2, noise.cumsum(axis=1), noise + days)
        rows = {"id": ids.repeat(POINTS), "ds": np.tile(hours, len(ids)), "y": y.ravel()}
        frame, name = pl.DataFrame(rows), f"part-{first:09}.parquet"
        frame.write_parquet(folder / name)
        arrays = frame.group_by("id", maintain_order=True).agg("ds", "y")
        arrays.write_parquet(folder.with_name("arrays") / name, row_group_size=500)


def race(jobs: dict[str, Callable[[], object]], series: int, runs: int) -> None:
    """Runs the jobs in turn, after one round to warm up, and prints their medians."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + runs):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, taken in seconds.items():
        median = statistics.median(taken[1:])
        core_hours = 1e9 / series * median * CORES / 3600
        print(
            f"{name:<28}{median:7.2f} s{series / median:9,.0f} series/s"
            f"{core_hours:7,.0f} core-hours a billion"
        )


def race_on_spark(table: Path, out: Path, series: int, runs: int) -> None:
    from pyspark.sql import SparkSession

    import periodik.spark

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    builder = SparkSession.builder.master(f"local-cluster[{CORES},1,1024]")
    with builder.config(map=settings).getOrCreate() as spark:
        rows = spark.read.parquet(str(table))
        found = periodik.spark.scan(rows, id="id", time="ds", value="y")
        shuffled = rows.repartition("id").sortWithinPartitions("id")
        arrays = spark.read.parquet(str(table.with_name("arrays")))
        packed = periodik.spark.scan(arrays, id="id", time="ds", value="y")
        jobs: dict[str, Callable[[], object]] = {
            "Spark scan": lambda: found.write.parquet(str(out), mode="overwrite"),
            "Spark scan of arrays": lambda: packed.write.parquet(f"{out}-arrays", mode="overwrite"),
            "Spark read, shuffle and sort": lambda: shuffled.write.save(None, "noop", "overwrite"),
        }
        race(jobs, series, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the periodik command")
    parser.add_argument("--series", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--spark", action="store_true", help="also on two local executors")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, out = Path(scratch, "table"), Path(scratch, "found.parquet")
        write_table(table, args.series)
        frame = pl.read_parquet(table)
        command = [args.binary, "scan", table, "-o", out, "--threads", str(CORES)]
        jobs: dict[str, Callable[[], object]] = {
            "command line": lambda: subprocess.run(command, check=True, capture_output=True),
            "Python, Polars frame": lambda: periodik.scan(frame, threads=CORES),
        }
        race(jobs, args.series, args.runs)
        expected = pl.read_parquet(out)
        assert_frame_equal(periodik.scan(frame), expected, check_exact=True)
        if args.spark:
            race_on_spark(table, Path(scratch, "spark"), args.series, args.runs)
            for folder in ("spark", "spark-arrays"):
                found = pl.read_parquet(f"{scratch}/{folder}/*.parquet").sort("id").drop("q_value")
                assert_frame_equal(found, expected.drop("q_value"), check_exact=True)
    print("The results are equal.")


if __name__ == "__main__":
    main()
