"""Threads, signals, forks and imports."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import periodik

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def run(script):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


# Left alone, each call would far outlast the timeout. Only a free GIL lets the timer run.
@posix_only
@pytest.mark.parametrize(
    "call", ["verify(graph_n=6, map_n=11)", "scan(lists, id='id', value='y', no_time=True)"]
)
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(call):
    script = f"""
        import os, signal, threading
        import numpy as np, pyarrow as pa
        import periodik
        y = pa.array([np.random.default_rng(0).normal(size=200_000)])
        rows = [pa.record_batch({{"id": [k], "y": y}}) for k in range(100_000)]
        lists = periodik._native.Table.from_arrow(pa.Table.from_batches(rows))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            periodik.{call}
        except KeyboardInterrupt:
            print("stopped", periodik.detect([1, 2, 3] * 20).period)
    """
    assert run(script) == "stopped 3.0"


@posix_only
def test_a_forked_child_has_threads_of_its_own():
    script = """
        import os, warnings
        import periodik
        warnings.simplefilter("ignore", DeprecationWarning)
        def work():
            return periodik.detect([1, 2, 3] * 20).period, periodik.verify(3, 3).total
        before = work()
        if os.fork() == 0:
            os._exit(work() != before)
        print(os.wait()[1])
    """
    assert run(script) == "0"


def test_each_library_works_without_the_others():
    hide = "import sys; sys.modules.update(dict.fromkeys({})); import periodik; "
    bare = hide.format(["numpy", "pandas", "polars", "pyarrow"])
    assert run(bare + "print(periodik.detect([1, None, 3, 4] * 20).period)") == "4.0"
    no_spark = hide.format(["pyspark"]) + "\ntry: periodik.spark\nexcept ImportError as e: print(e)"
    assert "periodik[spark]" in run(no_spark)
    frame = "import polars; y = polars.DataFrame({'y': [1, 2, 3] * 20}); "
    polars = hide.format(["numpy", "pandas", "pyarrow"]) + frame
    assert (
        run(polars + "print(periodik.scan(y)['period'][0], periodik.annotate(y).width)") == "3.0 9"
    )
    series = "import pandas as pd; t = pd.date_range('2024', periods=70, tz='Asia/Tokyo'); "
    pandas = hide.format(["pyarrow"]) + series
    assert run(pandas + "print(periodik.detect(pd.Series(t.day_of_week, t)).period_label)") == "1w"


def test_calls_from_many_threads_agree():
    table = pa.table({"y": np.random.default_rng(0).normal(size=2000) + np.arange(2000) % 9})
    together = threading.Barrier(12)

    def scan(threads):
        together.wait()
        return periodik.scan(table, threads=threads)

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(scan, [1, 2, 3] * 4)) == [periodik.scan(table)] * 12
