"""Measures how `scan`, `annotate` and `alerts` scale with threads, series and points.

    python benches/scaling.py target/release/periodik [--large]

Half the series have a daily cycle and half are random walks. `--large` also scans 200 million
rows in two orders, which need 4 GB in the temporary folder. Needs numpy and pyarrow, and GNU time.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_AT_ONCE = 1_000_000
COMMANDS = ("scan", "annotate", "alerts")


def blocks(series: int, points: int, by_time: bool) -> Iterator[pa.Table]:
    """The rows a block at a time, grouped by id or ordered by time."""
    rng, levels = np.random.default_rng(0), np.zeros((series, 1))
    outer, inner = (points, series) if by_time else (series, points)
    size = max(1, ROWS_AT_ONCE // inner)
    for first in range(0, outer, size):
        some = np.arange(first, min(first + size, outer))
        ids, hours = (np.arange(series), some) if by_time else (some, np.arange(points))
        noise = rng.standard_normal((ids.size, hours.size))
        walks = levels[ids] + noise.cumsum(axis=1)
        levels[ids] = walks[:, -1:]
        y = np.where(ids[:, None] % 2, walks, noise + 2 * np.sin(np.pi * hours / 12))
        ds = np.datetime64("2024-01-01", "ms") + hours.astype("timedelta64[h]")
        columns = np.broadcast_arrays(ids[:, None], ds, y)
        flat = [column.ravel("F" if by_time else "C") for column in columns]
        yield pa.table(flat, names=["unique_id", "ds", "y"])


def write(path: Path, series: int, points: int, by_time: bool = False) -> None:
    schema = next(blocks(1, 1, by_time)).schema
    with pq.ParquetWriter(path, schema, use_dictionary=["ds"]) as writer:
        for block in blocks(series, points, by_time):
            writer.write_table(block, row_group_size=250_000)


def run(binary: str, job: str, table: Path, threads: int = 2) -> tuple[float, int]:
    """The wall time, and the peak memory in bytes."""
    command = ["/usr/bin/time", "-f", "%M", binary, job, str(table), "--quiet"]
    command += ["--threads", str(threads), "-o", str(table.with_name("out.parquet"))]
    table.with_name("out.parquet").unlink(missing_ok=True)
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, 1024 * int(done.stderr.split()[-1])


def measure(binary: str, job: str, table: Path, threads: Sequence[int], runs: int = 3) -> None:
    """Prints the median wall time and the peak memory. The numbers of `threads` take turns."""
    rounds = [[run(binary, job, table, count) for count in threads] for _ in range(runs)]
    for count, own in zip(threads, zip(*rounds, strict=True), strict=True):
        seconds, peaks = zip(*own, strict=True)
        label = f"  {job} --threads {count}"
        print(f"{label:<24}{statistics.median(seconds):8.3f} s{max(peaks) >> 20:7} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the periodik command")
    parser.add_argument("--large", action="store_true", help="also 200 million rows")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.parquet")
        for series, points in [(8, 10**5), (8, 10**6), (2000, 1024), (20_000, 1024)]:
            print(f"{series:,} series of {points:,}")
            write(table, series, points)
            for job in COMMANDS:
                measure(args.binary, job, table, [2, 1] if series > 10_000 else [2])
        for by_time in (False, True) if args.large else ():
            print(f"200 million rows by {'time' if by_time else 'id'}")
            write(table, 200_000, 1000, by_time)
            measure(args.binary, "scan", table, [2], runs=1)


if __name__ == "__main__":
    main()
