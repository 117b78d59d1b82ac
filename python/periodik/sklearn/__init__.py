"""Transformers for scikit-learn. Needs `periodik[sklearn]`."""

import importlib.util

if not importlib.util.find_spec("sklearn"):
    raise ImportError("periodik.sklearn needs scikit-learn: pip install 'periodik[sklearn]'")

from ._deseasonalizer import Deseasonalizer
from ._features import PeriodFeatures

__all__ = ["Deseasonalizer", "PeriodFeatures"]

# Pickles then use the public names, which will not move.
Deseasonalizer.__module__ = PeriodFeatures.__module__ = __name__
