"""`scan` and `annotate` for Spark DataFrames. Needs `periodik[spark]`, on the executors too.

>>> import periodik.spark
>>> periodik.spark.scan(metrics, id="host", time="ts", value="cpu").show()  # doctest: +SKIP
"""

import importlib.util

if not all(importlib.util.find_spec(name) for name in ("pyspark", "pyarrow")):
    raise ImportError("periodik.spark needs PySpark and PyArrow: pip install 'periodik[spark]'")

from ._calls import annotate, scan

__all__ = ["annotate", "scan"]
