#!/usr/bin/env python3
"""Checks the Coq proof in proof/, and that its κ is the κ of a periodik binary."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# One size more would take Coq several minutes.
GRAPH_N = 4
MAP_N = 6
SAMPLES = 200

# The successors of each node.
Rows = list[list[int]]


def run(*command: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}error: `{' '.join(map(str, command))}` failed")
    return done.stdout


def periodik(binary: Path, *arguments: str, stdin: str = "") -> Any:
    return json.loads(run(binary, *arguments, "--format", "json", stdin=stdin))


def coqc(build: Path, file: str) -> str:
    return run("coqc", "-q", "-Q", ".", "Periodik", file, cwd=build)


def ask(build: Path, commands: list[str]) -> str:
    (build / "Query.v").write_text("\n".join(commands) + "\n", encoding="utf-8")
    return coqc(build, "Query.v")


def evaluate(build: Path, terms: list[str]) -> list[list[int]]:
    """The value of each term, which is a list of numbers."""
    header = [
        "From Coq Require Import List NArith.",
        "From Periodik Require Import Definitions Census.",
        "Import ListNotations.",
    ]
    output = ask(build, header + [f"Compute {term}." for term in terms])
    values = re.findall(r"= \[(.*?)\]", output, re.DOTALL)
    return [[int(number) for number in re.findall(r"\d+", value)] for value in values]


def compile_proof(build: Path) -> list[str]:
    """Compiles every file afresh, and returns the names of the modules."""
    shutil.rmtree(build, ignore_errors=True)
    build.mkdir(parents=True)
    files = [Path(shutil.copy(file, build)).name for file in sorted(ROOT.glob("proof/*.v"))]
    ordered = run("coqdep", "-Q", ".", "Periodik", "-sort", *files, cwd=build).split()
    for file in ordered:
        coqc(build, file)
    return [f"Periodik.{Path(file).stem}" for file in ordered]


def check_assumptions(build: Path, modules: list[str]) -> None:
    # Coq lists the names, so that none escapes by how it is declared.
    header = [f"Require {' '.join(modules)}.", "Set Search Output Name Only."]
    names = ask(build, [*header, f"Search _ inside {' '.join(modules)}."]).split()
    theorems = [name for name in names if name.startswith("Theorems.")]
    if not theorems:
        sys.exit("error: proof/Theorems.v states no theorem")
    # One term that mentions them all, since each `Print Assumptions` walks the library anew.
    mentions = "".join(f"let _ := @{name} in " for name in names)
    everything = [f"Definition everything := {mentions}tt.", "Print Assumptions everything."]
    answer = ask(build, header + everything).strip()
    if answer != "Closed under the global context":
        sys.exit(f"{answer}\nerror: the proof rests on assumptions")
    print(f"no assumptions in {', '.join(sorted(theorems))}, or in any lemma")


def check_histograms(build: Path, binary: Path) -> None:
    report = periodik(binary, "verify", f"--graph-n={GRAPH_N}", f"--map-n={MAP_N}")
    # `verify` counts digraphs by max_kappa, and maps by kappa.
    for kind, measure, largest in [("digraphs", "max_kappa", GRAPH_N), ("maps", "kappa", MAP_N)]:
        theirs = {size["n"]: size["kappa_histogram"] for size in report[kind]}
        sizes = range(2, largest + 1)
        found = evaluate(build, [f"histogram ({measure} {n}) ({kind} {n})" for n in sizes])
        for n, counts in zip(sizes, found, strict=True):
            ours = {str(kappa): count for kappa, count in enumerate(counts) if count}
            if ours != theirs[n]:
                sys.exit(f"error: {kind} of n = {n}: Coq counts {ours}, and verify {theirs[n]}")
            print(f"{kind} of n = {n}: Coq and verify both count {ours}")


def clustered(rng: random.Random) -> Rows:
    """Two dense groups with few edges between them, and some self-loops."""
    first = rng.randint(3, 4)
    nodes = range(first + rng.randint(3, 4))
    inside, across = rng.choice([0.7, 0.9, 1.0]), rng.choice([0.03, 0.1, 0.3])
    return [
        [v for v in nodes if rng.random() < (inside if (u < first) == (v < first) else across)]
        for u in nodes
    ]


def check_samples(build: Path, binary: Path) -> None:
    """The small digraphs cannot tell kappa from max_kappa or the least degree; these can."""
    rng = random.Random(0)
    graphs = [clustered(rng) for _ in range(SAMPLES)]
    arguments = [f"{len(rows)} (of_rows {str(rows).replace(',', ';')})" for rows in graphs]
    found = evaluate(build, [f"[kappa {graph}; max_kappa {graph}]" for graph in arguments])
    for rows, ours in zip(graphs, found, strict=True):
        edges = "".join(f"{u},{v}\n" for u, row in enumerate(rows) for v in row)
        report = periodik(binary, "graph", "-", stdin=f"source,target\n{edges}")
        theirs = [report["kappa"], report["max_kappa"]]
        if ours != theirs:
            sys.exit(
                f"error: with the successors {rows}, "
                f"kappa and max_kappa are {ours} in Coq, and {theirs} in `periodik graph`"
            )
    print(f"{SAMPLES} random digraphs of 6 to 8 nodes: Coq and graph agree on kappa and max_kappa")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the periodik binary to compare with")
    binary = parser.parse_args().binary.resolve()
    if not shutil.which("coqc"):
        missing = "the proof needs Coq (Debian's package `coq`), and there is no coqc"
        if os.environ.get("CI"):
            sys.exit(f"error: {missing}")
        print(f"skipped: {missing}")
        return
    if not shutil.which(str(binary)):
        parser.error(f"{binary} is not a program; `cargo build --release` makes one")
    build = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target") / "coq-build"
    check_assumptions(build, compile_proof(build))
    check_samples(build, binary)
    check_histograms(build, binary)


if __name__ == "__main__":
    main()
