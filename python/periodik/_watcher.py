"""Events from rows as they come."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import _native
from ._errors import tell
from ._frames import Frame
from ._options import Columns, Moment, WatchOptions, length_text, prepare
from ._wrap import wrap

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

FrameT = TypeVar("FrameT")


class Watcher:
    """Takes batches of a stream, and says when an incident is raised or resolved, and when a cycle
    starts, stops or changes. It is `periodik watch`, and opens the same state.

    It learns each new series, fits it again on a schedule, and forgets it after a long silence.
    A `with` block closes it, and first saves its state unless the block raised.

    Args:
        state: The file to go on from, which is made if it is missing and locked until `close`.
            With none, nothing is kept.
        id, time, value, **options: As for `alerts`, less `now`, `since`, `until` and `across`.
            The rows need a time. Columns that are not named are inferred from the first batch.

    Keyword Args:
        window: The history kept of each series (28d, or 400 steps if they are longer).
        refit: How often each series is fitted again (1d, or 10 steps).
        forget: When a silent series is dropped (7d, or 10 steps).
        max_series: New series beyond this many are refused with a warning (20,000).

    Raises:
        FileError: If the state cannot be read or made, or another watcher has it.
        ModelError: If it is damaged, or comes from a later release.
    """

    def __init__(
        self,
        state: str | PathLike[str] | None = None,
        id: Columns = None,
        time: Columns = None,
        value: Columns = None,
        **options: Unpack[WatchOptions],
    ) -> None:
        given = prepare(WatchOptions, options, id=id, time=time, value=value)
        self._watcher = _native.Watcher(state, given)
        self._saves = state is not None
        self._latest: Frame | None = None

    def update(self, frame: FrameT) -> FrameT:
        """Judges the next rows in the order of their times, and gives a row for each event.

        The columns are `event` (`raised`, `resolved` or `cycle`), the ids, and those of `alerts`
        and of `segment`. A row that is no later than its series' latest is passed over with a
        warning, so a replay changes nothing. So is a cell that cannot be read. If a call is cut
        short, as by Ctrl-C, the next one gives its events.
        """
        self._latest = wrap(frame)
        tell(self._watcher.feed(self._latest.table, is_history=False))
        return cast(FrameT, self._events())

    def learn(self, history: Any) -> None:
        """Takes in rows of the past, which lead to no event. It is much quicker than `update`."""
        self._latest = wrap(history)
        tell(self._watcher.feed(self._latest.table, is_history=True))

    def advance(self, now: Moment) -> Any:
        """Says what time it is, and gives the events for what has failed to come by then.

        Without it, only the rows of other series show that one has fallen silent. The events are
        the same kind of frame as the latest rows, or an Arrow table before there are any.
        """
        tell(self._watcher.advance(length_text(now)))
        return self._events()

    def _events(self) -> Any:
        events, id_columns = self._watcher.events()
        return (self._latest or Frame(events)).like(events, id_columns, after=1)

    def metrics(self) -> str:
        """Each series' band, period and alerts, as the page that Prometheus scrapes."""
        return self._watcher.metrics()

    @property
    def series_count(self) -> int:
        """How many series it watches."""
        return self._watcher.series_count()

    def save(self) -> None:
        """Writes the state to its file. A failure leaves the earlier one whole."""
        self._watcher.save()

    def close(self) -> None:
        """Lets go of the series and of the state's lock, and saves nothing."""
        self._watcher.close()
        self._saves, self._latest = False, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            # After an error, events may not have been passed on, and a replay must give them again.
            if self._saves and raised is None:
                self.save()
        finally:
            self.close()
