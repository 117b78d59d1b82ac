"""The calls on tables, for Spark DataFrames. Needs `periodik[spark]`, on the executors too.

>>> import periodik.spark
>>> periodik.spark.scan(metrics, id="host", time="ts", value="cpu").show()  # doctest: +SKIP
"""

import importlib.util

if not all(importlib.util.find_spec(name) for name in ("pyspark", "pyarrow")):
    raise ImportError("periodik.spark needs PySpark and PyArrow: pip install 'periodik[spark]'")

import pyspark

if int(pyspark.__version__.split(".")[0]) < 4:
    raise ImportError(
        f"periodik.spark needs Spark 4 or later, and this is PySpark {pyspark.__version__}; on an "
        "older cluster, run the command line or periodik.scan on each share of the ids"
    )

from ._calls import alerts, annotate, cycles, scan, segment

__all__ = ["alerts", "annotate", "cycles", "scan", "segment"]
