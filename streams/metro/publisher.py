"""Tap counts for outside consumers: the topics and the documented Redis keys. The board reads the aggregates."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from models.flow.forecaster import Forecast
from models.occupancy import Occupancy
from streams.core.config import Settings
from streams.domain.history.od import SLOT_MINUTES
from streams.domain.outputs.records.base import Outputs, Record, Status
from streams.domain.outputs.records.counts import Count, Od
from streams.domain.outputs.records.forecasts import Band, FlowForecast, Horizon
from streams.engine import codec
from streams.engine.publish_interval import MAX_WAIT_MINUTES, PublishInterval
from streams.engine.state_store import StateStore, Value
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.taps.aggregates import TapAggregates
from streams.metro.taps.places import NETWORK

# In pairs of stations. A backlog's records in one commit would take several copies' room, here and in Redis.
MAX_COMMIT_SIZE, COUNT_SIZE = 100_000, 6


class TapPublisher:
    """Makes the records for new or revised counts, trips and forecasts, and writes their Redis keys."""

    def __init__(self, settings: Settings, state: StateStore, aggregates: TapAggregates) -> None:
        self._state, self._aggregates = state, aggregates
        self._od_interval = PublishInterval()
        self._unsent: Iterator[Sequence[Record]] | None = None  # an hour or a slot at a time, made when taken
        self._trip_minutes = settings.taps.max_trip_hours * 60
        # Expiry is counted from the lateness limit, and a key must outlive the last revision of it.
        self._keep_s = 3600 * max(
            settings.retention.readable_hours - settings.time.lateness_hours, settings.taps.max_trip_hours + 1
        )

    def add_records(self, before: int, quiet: bool, now_s: float, outputs: Outputs) -> bool:
        """Adds as many of the counts and trips that are due as one commit takes. Says whether there were any."""
        self._unsent = self._unsent or chain(self._counts(before), self._od(before, quiet, now_s))
        taken, size = len(outputs.records), 0
        for records in self._unsent:
            outputs.records += records
            size += sum(len(one.trips) if isinstance(one, Od) else COUNT_SIZE for one in records)
            if size >= MAX_COMMIT_SIZE:
                outputs.has_more = True
                break
        else:
            self._unsent = None
        return len(outputs.records) > taken

    def _counts(self, before: int) -> Iterator[list[Count]]:
        aggregates = self._aggregates
        finished_before = before - aggregates.column_delays()
        for hour in sorted(hour for hour in aggregates.checkpoint.unsettled_hours if hour * 60 < before):
            rows = aggregates.minutes.revise(hour, before, finished_before)
            records = [
                one for minute, some in groupby(rows, itemgetter(0)) for one in self._of_minute(minute, some)
            ]
            if aggregates.minutes.is_final(hour):
                aggregates.checkpoint.unsettled_hours.remove(hour)
            yield records

    def _of_minute(self, minute: int, rows: Iterable[tuple[int, ...]]) -> Iterator[Count]:
        time, subjects, fields = self._aggregates.time.iso(minute), self._aggregates.places.subjects, {}
        for _, column, entries, exits, revision, provisional in rows:
            scope, subject = subjects[column]
            fields.update(_fields(scope, subject, entries, exits))
            yield Count(
                id=f"{scope}:{subject}:{time}",
                scope=scope,
                subject=subject,
                time=time,
                entries=entries,
                exits=exits,
                revision=revision,
                provisional=bool(provisional),
            )
        self._state.put_fields(f"minute:{time}", fields, (minute + 1) * 60 + self._keep_s)

    def _od(self, before: int, quiet: bool, now_s: float) -> Iterator[list[Od]]:
        checkpoint = self._aggregates.checkpoint
        waited = checkpoint.closed - checkpoint.od_published_at
        if not self._od_interval.due(waited, quiet, now_s):
            return
        if waited >= MAX_WAIT_MINUTES and not quiet:  # in a backlog, a slot waits until its trips have ended
            before -= self._trip_minutes
        for slot in sorted(slot for slot in checkpoint.unpublished_slots if slot * SLOT_MINUTES < before):
            checkpoint.unpublished_slots.remove(slot)
            yield self._of_slot(slot)
        checkpoint.od_published_at = checkpoint.closed

    def _of_slot(self, slot: int) -> list[Od]:
        time, stations = self._aggregates.time.iso(slot * SLOT_MINUTES), self._aggregates.places.stations
        records = []
        for origin, revision, destinations, trips, journeys_s in self._aggregates.od.revise(slot):
            names = list(map(stations.__getitem__, destinations))
            records.append(
                Od(
                    id=f"{stations[origin]}:{time}",
                    origin=stations[origin],
                    time=time,
                    minutes=SLOT_MINUTES,
                    trips=dict(zip(names, trips, strict=True)),
                    mean_journey_s=dict(zip(names, journeys_s, strict=True)),
                    revision=revision,
                )
            )
        fields = {record.origin: codec.encode(record) for record in records}
        self._state.put_fields(f"od:{time}", fields, (slot + 1) * SLOT_MINUTES * 60 + self._keep_s)
        return records

    def forecasts(self, horizon: Horizon, forecast: Forecast, statuses: list[Status]) -> list[FlowForecast]:
        if not len(forecast.p50):
            return []  # the service day's last minutes
        places, time = self._aggregates.places, self._aggregates.time.iso(self._aggregates.checkpoint.closed)
        subjects = [places.subjects[column] for column in (*places.station_columns, *places.group_columns)]
        bands = np.stack([forecast.p10, forecast.p50, forecast.p90]).astype(float).round(2)
        rows = zip(subjects, statuses, bands.transpose(2, 3, 0, 1).tolist(), strict=True)
        forecasts = [
            FlowForecast(
                id=f"{horizon}:{scope}:{subject}",
                scope=scope,
                subject=subject,
                horizon=horizon,
                time=time,
                step_minutes=STEP_MINUTES,
                status=status,
                entries=Band(*entries),
                exits=Band(*exits),
            )
            for (scope, subject), status, (entries, exits) in rows
        ]
        self._state.put_fields("forecasts", {one.id: codec.encode(one) for one in forecasts})
        return forecasts

    def occupancy(self) -> Occupancy:
        return self._aggregates.minutes.occupancy(self._aggregates.checkpoint.closed, self._trip_minutes)

    def write_now(self) -> None:
        """The `now` key, and `latest`: the newest closed minute under a name that does not change."""
        aggregates, closed, people = self._aggregates, self._aggregates.checkpoint.closed, self.occupancy()
        day = aggregates.time.day_of(closed - 1)
        entries, exits = aggregates.day_totals(day, closed)[NETWORK].tolist()
        now: dict[str, Value | None] = {
            "time": aggregates.time.iso(closed),
            "service_day": day.isoformat(),
            "entries_today": entries,
            "exits_today": exits,
            "inside": people.inside,
            "pairing_rate": people.pairing_rate and round(people.pairing_rate, 4),
        }
        self._state.replace_fields("now", now)
        newest = aggregates.minutes.counts(np.array([closed - 1]))[0].tolist()
        latest: dict[str, int] = {}
        for (scope, subject), (entries, exits) in zip(aggregates.places.subjects, newest, strict=True):
            if entries or exits:
                latest.update(_fields(scope, subject, entries, exits))
        self._state.replace_fields("latest", latest)


def _fields(scope: str, subject: str, entries: int, exits: int) -> dict[str, int]:
    name = scope if scope == "network" else f"{scope}:{subject}"
    return {f"entries:{name}": entries, f"exits:{name}": exits}
