"""Finds the periods in time series, and says no when there are none.

>>> import periodik
>>> periodik.detect([3, 1, 4, 1, 5] * 20).period
5.0

`scan` judges every series of a pandas, Polars, PyArrow or DuckDB frame, or of a NumPy matrix.
`annotate` and `fit` flag its anomalies, `alerts` lists its incidents, and a `Watcher` raises them
as rows come. `periodik.spark` works on a cluster, `periodik.polars` in expressions, and
`periodik.sklearn` has transformers. `graph`, `trace` and `verify` give κ for any directed graph,
and a `LiveGraph` keeps it current as edges come and go.
"""

import importlib
import typing

from ._detection import Candidate, Detection, Period, Spectrum, detect, explain
from ._errors import DataError, FileError, ModelError, PeriodikError, PeriodikWarning, UsageError
from ._graphs import GraphReport, LiveGraph, VerifyReport, graph, trace, verify
from ._native import VERSION as _VERSION
from ._tables import Model, alerts, annotate, cycles, fit, scan, segment
from ._watcher import Watcher

__version__: str = _VERSION

__all__ = [
    "Candidate",
    "DataError",
    "Detection",
    "FileError",
    "GraphReport",
    "LiveGraph",
    "Model",
    "ModelError",
    "Period",
    "PeriodikError",
    "PeriodikWarning",
    "Spectrum",
    "UsageError",
    "VerifyReport",
    "Watcher",
    "alerts",
    "annotate",
    "cycles",
    "detect",
    "explain",
    "fit",
    "graph",
    "scan",
    "segment",
    "trace",
    "verify",
]

# Pickles and tracebacks then use the public names, which will not move.
for _name in __all__:
    globals()[_name].__module__ = __name__

if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a submodule on first use, since its library may be absent."""
        if name in ("polars", "sklearn", "spark"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
