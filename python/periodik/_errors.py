"""Exceptions, and the remarks that the command line prints on stderr."""

import logging
import warnings
from collections.abc import Iterable

_LOG = logging.getLogger("periodik")


class PeriodikError(Exception):
    """The base of periodik's exceptions. Its message is the one that the command line gives."""


class UsageError(PeriodikError, ValueError):
    """An option makes no sense, or names something that is not there."""


class DataError(PeriodikError, ValueError):
    """The data cannot be read as it stands."""


class ModelError(PeriodikError, ValueError):
    """A saved model is damaged, is newer than this release, or does not fit the data."""


class FileError(PeriodikError, OSError):
    """A file could not be read or written."""


class PeriodikWarning(UserWarning):
    """Some of the data was left out, or is doubtful."""


def tell(remarks: Iterable[str], depth: int = 1) -> None:
    """Logs what was inferred, and warns of the rest, `depth` calls below the user's code."""
    for remark in remarks:
        if remark.startswith("using "):
            _LOG.info("%s", remark)
        else:
            warnings.warn(remark, PeriodikWarning, stacklevel=depth + 2)
