"""What a stream does with the changes that its shards have counted."""

from typing import Protocol

from streams.domain.outputs.records.base import Outputs
from streams.engine.shard import Changes


class Aggregator(Protocol):
    """Sums one stream's changes, and runs its detectors and forecasts on the sums.

    A new one, made from the state that `prepare_commit` wrote, must carry on exactly where the old one stopped.
    """

    @property
    def closed(self) -> int:
        """The first minute that it has not closed."""

    def merge(self, changes: list[Changes]) -> None:
        """Add what the shards have counted. It may belong to minutes that are closed already."""

    def close_minutes(self, closed: int, now_s: float, outputs: Outputs) -> None:
        """Close the minutes before `closed`, and add the alerts that they raise or resolve to `outputs`."""

    def prepare_commit(self, before: int, quiet: bool, now_s: float, outputs: Outputs) -> None:
        """Add new and revised records for minutes before `before` to `outputs`, and the state to the store.

        The caller then commits both, and publishes the records. While `outputs.has_more`, it calls again,
        and merges nothing in between.
        """


def minutes_to_check(busy_hours: set[int], since: int, closed: int) -> list[int]:
    """The newly closed minutes, less long stretches with no events. Removes the hours that it is done with."""
    hours = {*busy_hours, *(hour + 1 for hour in busy_hours)}
    busy_hours -= {hour for hour in busy_hours if hour < closed // 60 - 1}
    return sorted(
        {closed - 1}.union(*(range(max(hour * 60, since), min(hour * 60 + 60, closed)) for hour in hours))
    )
