"""Time the search at uneven times beside nifty-ls, over the same periods and on one thread each.

    python benches/uneven.py [FILE.parquet] [--min-period 0.1] [--binary target/release/periodik]

FILE has the columns `series`, `t` and `value`. Without one, light curves are simulated: a sawtooth
seen on 60 nights in nine years. Needs numpy, polars and nifty-ls.

periodik is timed as a whole process, file reading and tests of significance included. nifty-ls is
timed warm and in memory, for one periodogram at five samples a peak and its highest point.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import nifty_ls
import numpy as np
import polars as pl

Periods = dict[str, float]


def simulate(path: Path, count: int) -> Periods:
    """Write light curves to `path`, and return their true periods."""
    rng = np.random.default_rng(1)
    nights = np.flatnonzero(np.arange(3300) % 365 < 90)
    periods = {f"star-{i}": rng.uniform(0.25, 0.85) for i in range(count)}
    curves = []
    for name, period in periods.items():
        t = np.sort(rng.choice(nights, 60, replace=False) + rng.uniform(0, 0.25, 60))
        value = np.interp(t / period % 1, [0, 0.2, 1], [0, 1, 0]) + rng.normal(0, 0.05, 60)
        curves.append(pl.DataFrame({"series": name, "t": t, "value": value}))
    pl.concat(curves).write_parquet(path)
    return periods


def run_periodik(binary: str, path: Path, min_period: float) -> tuple[float, Periods]:
    columns = ["--id", "series", "--time", "t", "--value", "value"]
    options = ["--min-period", str(min_period), "--threads", "1", "--format", "jsonl"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([binary, "scan", str(path), "--quiet", *columns, *options])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    rows = map(json.loads, output.splitlines())
    return seconds, {row["series"]: row["period"] or np.nan for row in rows}


def run_nifty(path: Path, min_period: float) -> tuple[float, Periods]:
    groups = pl.read_parquet(path).drop_nulls().sort("t").group_by("series")
    curves = {
        name: (g["t"].to_numpy().copy(), g["value"].to_numpy().copy()) for (name,), g in groups
    }
    periods = {}
    start = time.process_time()
    for name, (t, value) in curves.items():
        low, high = 2 / np.ptp(t), 1 / min_period
        count = int(5 * (high - low) * np.ptp(t))
        power = nifty_ls.lombscargle(t, value, fmin=low, fmax=high, Nf=count, nthreads=1).power
        periods[name] = 1 / (low + (high - low) * power.argmax() / (count - 1))
    return time.process_time() - start, periods


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--min-period", type=float, default=0.1)
    parser.add_argument("--binary", default="target/release/periodik")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = args.file or Path(scratch) / "curves.parquet"
        truth = {} if args.file else simulate(path, 100)
        runs = {
            "periodik": [run_periodik(args.binary, path, args.min_period) for _ in range(3)],
            "nifty-ls": [run_nifty(path, args.min_period) for _ in range(3)],
        }
    for tool, results in runs.items():
        seconds, found = min(results, key=lambda result: result[0])
        hits = sum(abs(found[name] / period - 1) < 0.01 for name, period in truth.items())
        right = f", {hits} of {len(truth)} periods within 1%" if truth else ""
        print(f"{tool}: {1000 * seconds / len(found):.1f} CPU-ms a series{right}")


if __name__ == "__main__":
    main()
