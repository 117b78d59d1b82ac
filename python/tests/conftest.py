import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def data():
    return ROOT / "data"


@pytest.fixture(scope="session")
def cli():
    """Runs the command line, which `cargo build --release` leaves in the target folder."""
    folder = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
    binary = shutil.which("periodik", path=folder)
    assert binary, f"there is no periodik binary in {folder}; run cargo build --release"

    def run(*arguments):
        command = [binary, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    return run


@pytest.fixture
def metrics():
    """Three weeks of hourly rows for four hosts. `daily` has a spike in its row 400."""
    rng = np.random.default_rng(7)
    hours = np.arange(504)
    loads = {
        "daily": 10 * np.sin(2 * np.pi * hours / 24) + rng.normal(size=504) + 30 * (hours == 400),
        "flat": np.full(504, 3.0),
        "noise": rng.normal(size=504),
        "walk": rng.normal(size=504).cumsum(),
    }
    times = pd.date_range("2024-01-01", periods=504, freq="h")
    frames = [pd.DataFrame({"host": host, "ts": times, "load": y}) for host, y in loads.items()]
    return pd.concat(frames, ignore_index=True)
