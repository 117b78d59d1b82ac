"""Measures the peak memory of `annotate` on one long series of each kind.

    python benches/memory.py target/release/periodik [--rows 10000000]

Needs numpy and pyarrow, and GNU time.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scaling import run

DAY = 1440


def kinds(rows: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each kind's name, its times in minutes, and its values."""
    rng, minutes = np.random.default_rng(0), np.arange(rows)
    noise, day = rng.standard_normal(rows), np.sin(2 * np.pi * minutes / DAY)
    yield "a day", minutes, noise + 2 * day
    spikes = 30 * rng.random(rows) * (rng.random(rows) < 0.001)
    weekdays = minutes // DAY % 7 < 5
    yield "a day, a week and spikes", minutes, np.exp(3 + noise / 10 + day + weekdays / 2) + spikes
    later = minutes + np.cumsum(rng.random(rows) < 0.002)
    yield "missing rows", later, noise + 2 * np.sin(2 * np.pi * later / DAY)
    again = rng.permutation(minutes - (minutes % 1000 == 1))
    yield "shuffled, with duplicates", again, noise + 2 * day[again]
    dates = np.datetime64("2000-01-01") + (minutes // DAY).astype("timedelta64[D]")
    yield (
        "a day and a month",
        minutes,
        noise + 2 * day + 3 * (dates == dates.astype("datetime64[M]")),
    )
    yield "a counter", minutes, np.cumsum(rng.poisson(20 + 10 * day)).astype(float)
    ends = np.cumsum(40 * rng.lognormal(0, 0.3, rows // 20))
    yield "laps with no clock", minutes, np.interp(minutes, ends, range(ends.size)) % 1 + noise / 20
    uneven = np.cumsum(rng.exponential(1, rows))
    yield "uneven times", uneven, noise + 2 * np.sin(2 * np.pi * uneven / DAY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the periodik command")
    parser.add_argument("--rows", type=int, default=10**7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.parquet")
        for name, minutes, y in kinds(args.rows):
            ds = np.datetime64("2000-01-01", "ms") + (60_000 * minutes).astype("timedelta64[ms]")
            pq.write_table(pa.table({"ds": ds, "y": y}), table)
            seconds, peak = run(args.binary, "annotate", table)
            print(f"{name:<26}{peak / args.rows:5.0f} bytes a row{seconds:7.1f} s", flush=True)


if __name__ == "__main__":
    main()
