"""Count right answers and false alarms on simulated uneven times, events and text states.

    python benches/kinds.py [--binary target/release/periodik] [--runs 200] [--seed 1]

Prints one Markdown row for each kind of series. Needs numpy and polars.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[np.float64]
Kind = tuple[str, list[float], Callable[[], dict[str, Array]]]
DAY = 86_400


def uneven(rng: np.random.Generator) -> Iterator[Kind]:
    def noise(t: Array) -> Array:
        return rng.standard_normal(t.size)

    def walk(t: Array) -> Array:
        return (np.sqrt(np.diff(t, prepend=0)) * noise(t)).cumsum()

    def pink(t: Array) -> Array:
        f = np.geomspace(1e-3, 3, 200)[:, None]
        return np.sin(2 * np.pi * (f * t + rng.random(f.shape))).sum(axis=0)

    def wave(t: Array, period: float) -> Array:
        return np.sin(2 * np.pi * (t / period + rng.random()))

    def sampled(values: Callable[[Array], Array]) -> Callable[[], dict[str, Array]]:
        return lambda: {"t": (t := np.sort(rng.uniform(0, 400, 150))), "y": values(t)}

    yield "white noise", [], sampled(noise)
    yield "log-normal noise", [], sampled(lambda t: np.exp(noise(t)))
    yield "random walk", [], sampled(walk)
    yield "1/f noise", [], sampled(pink)
    yield "sine, noise 1", [13], sampled(lambda t: wave(t, 13) + noise(t))
    yield "sine on a walk", [13], sampled(lambda t: wave(t, 13) + 0.2 * walk(t) + 0.3 * noise(t))
    yield "two sines", [13, 31], sampled(lambda t: wave(t, 13) + wave(t, 31) + 0.5 * noise(t))


def events(rng: np.random.Generator) -> Iterator[Kind]:
    def beacon(jitter: float, loss: float) -> Array:
        beats = 300.0 * np.flatnonzero(rng.random(288) > loss)
        return beats + rng.uniform(-jitter, jitter, beats.size)

    def bursts() -> Array:
        return (rng.exponential(1, 200) * np.where(rng.random(200) < 0.1, 500, 1)).cumsum()

    def daily() -> Array:
        t = rng.uniform(0, 14 * DAY, 2000)
        return t[rng.random(t.size) < 0.6 + 0.4 * np.sin(2 * np.pi * t / DAY)]

    kinds: list[tuple[str, list[float], Callable[[], Array]]] = [
        ("Poisson", [], lambda: rng.exponential(300, 200).cumsum()),
        ("bursts", [], bursts),
        ("Pareto waits", [], lambda: (1 + rng.pareto(1.5, 200)).cumsum()),
        ("jitter 30%, half lost", [300], lambda: beacon(90, 0.5)),
        ("four retries", [300], lambda: np.add.outer(beacon(20, 0.1), [0, 1, 3, 7, 15]).ravel()),
        ("one event in six", [300], lambda: np.r_[beacon(5, 0), rng.uniform(0, DAY, 1440)]),
        ("sleep ±20%", [300], lambda: rng.uniform(240, 360, 288).cumsum()),
        ("daily rate", [DAY], daily),
    ]
    for name, periods, times in kinds:
        yield name, periods, lambda times=times: {"t": times()}


def states(rng: np.random.Generator) -> Iterator[Kind]:
    def spoiled(codes: Array, share: float) -> dict[str, Array]:
        wrong = rng.integers(0, int(codes.max()) + 1, codes.size)
        codes = np.where(rng.random(codes.size) < share, wrong, codes).astype(int)
        return {"t": np.arange(codes.size), "y": np.array(list("abcd"))[codes]}

    def modes() -> Array:
        starts = np.add.outer(288 * np.arange(14), [72, 115, 216]).ravel()
        return np.searchsorted(starts + rng.uniform(-10, 10, 42), np.arange(14 * 288)) % 3

    yield "independent", [], lambda: spoiled(rng.integers(0, 4, 400), 0)
    yield "random stays in order", [], lambda: spoiled((rng.random(400) < 0.1).cumsum() % 4, 0.05)
    yield "workflow, 20% redrawn", [5], lambda: spoiled(np.tile([0, 1, 0, 2, 3], 30), 0.2)
    yield "daily modes, 10% redrawn", [288], lambda: spoiled(modes(), 0.1)


def summary(rows: list[dict], periods: list[float]) -> str:
    if not periods:
        return f"{np.mean([row['verdict'] == 'periodic' for row in rows]):.1%} | |"
    found = [(row, sorted(row["periods"] or [])) for row in rows]
    right = [r for r, p in found if len(p) == len(periods) and np.allclose(p, periods, rtol=0.02)]
    held = [any(r["period_low"] <= p <= r["period_high"] for p in periods) for r in right]
    return f"| {len(right) / len(rows):.1%} | {np.mean(held):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/periodik")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "series.parquet"
        for family in (uneven, events, states):
            flags = ["--events"] if family is events else ["--value", "y"]
            command = [args.binary, "scan", str(path), "--quiet", "--id", "id", "--time", "t"]
            for name, periods, draw in family(rng):
                pl.concat(
                    pl.DataFrame({"id": i, **draw()}) for i in range(args.runs)
                ).write_parquet(path)
                output = subprocess.check_output([*command, *flags, "--format", "jsonl"])
                rows = [json.loads(line) for line in output.splitlines()]
                print(f"| {family.__name__.title()} | {name} | {summary(rows, periods)} |")


if __name__ == "__main__":
    main()
