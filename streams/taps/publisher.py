"""The books as others read them: records for the topics, and the documented Redis keys."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import msgspec
import numpy as np

from models.forecast.forecaster import Forecast
from models.occupancy import Occupancy, occupancy
from streams.config import Settings
from streams.history.od import SLOT_MINUTES
from streams.outputs.records.base import Status
from streams.outputs.records.counts import Count, Od
from streams.outputs.records.forecasts import Band, FlowForecast, Horizon
from streams.spine.pacing import LATEST_MINUTES, Pace
from streams.spine.shelf import Shelf, Value
from streams.taps.books import Books
from streams.taps.past import STEP_MINUTES
from streams.taps.places import NETWORK


class Publisher:
    def __init__(self, settings: Settings, shelf: Shelf, books: Books) -> None:
        self._shelf, self._books = shelf, books
        self._od_pace = Pace()
        self._trip_minutes = settings.taps.max_trip_hours * 60
        # Expiry is counted from the lateness limit, and a key must outlive the last revision of it.
        self._keep_s = 3600 * max(
            settings.retention.readable_hours - settings.time.lateness_hours, settings.taps.max_trip_hours + 1
        )

    def counts(self, before: int) -> Iterator[Count]:
        books, subjects = self._books, self._books.places.subjects
        finished_before = before - books.column_delays()
        for hour in sorted(hour for hour in books.marks.unsettled_hours if hour * 60 < before):
            rows = books.minutes.revise(hour, before, finished_before)
            for minute, of_minute in groupby(rows, itemgetter(0)):
                time, fields = books.time.iso(minute), {}
                for _, column, entries, exits, revision, provisional in of_minute:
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
                self._shelf.put_fields(f"minute:{time}", fields, (minute + 1) * 60 + self._keep_s)
            if books.minutes.is_settled(hour):
                books.marks.unsettled_hours.remove(hour)

    def od(self, before: int, quiet: bool, now_s: float) -> Iterator[Od]:
        books, marks, stations = self._books, self._books.marks, self._books.places.stations
        waited = marks.closed - marks.od_published_at
        if not self._od_pace.due(waited, quiet, now_s):
            return
        if waited >= LATEST_MINUTES and not quiet:  # in a backlog, a slot waits until its trips have ended
            before -= self._trip_minutes
        marks.od_published_at = marks.closed
        for slot in sorted(slot for slot in marks.unpublished_slots if slot * SLOT_MINUTES < before):
            time, fields = books.time.iso(slot * SLOT_MINUTES), {}
            for origin, revision, destinations, trips, journeys_s in books.od.revise(slot):
                names = list(map(stations.__getitem__, destinations))
                record = Od(
                    id=f"{stations[origin]}:{time}",
                    origin=stations[origin],
                    time=time,
                    minutes=SLOT_MINUTES,
                    trips=dict(zip(names, trips, strict=True)),
                    mean_journey_s=dict(zip(names, journeys_s, strict=True)),
                    revision=revision,
                )
                fields[record.origin] = msgspec.json.encode(record)
                yield record
            self._shelf.put_fields(f"od:{time}", fields, (slot + 1) * SLOT_MINUTES * 60 + self._keep_s)
            marks.unpublished_slots.remove(slot)

    def forecasts(self, horizon: Horizon, forecast: Forecast, statuses: list[Status]) -> list[FlowForecast]:
        if not len(forecast.p50):
            return []  # the service day's last minutes
        places, time = self._books.places, self._books.time.iso(self._books.marks.closed)
        subjects = [places.subjects[column] for column in (*places.station_columns, *places.group_columns)]
        bands = np.stack([forecast.p10, forecast.p50, forecast.p90]).astype(float).round(2)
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
            for (scope, subject), status, (entries, exits) in zip(
                subjects, statuses, bands.transpose(2, 3, 0, 1).tolist(), strict=True
            )
        ]
        self._shelf.put_fields("forecasts", {one.id: msgspec.json.encode(one) for one in forecasts})
        return forecasts

    def occupancy(self) -> Occupancy:
        minutes, closed = self._books.minutes, self._books.marks.closed
        around = np.arange(closed - self._trip_minutes, closed + self._trip_minutes)
        return occupancy(*minutes.counts(around)[:, NETWORK].T, *minutes.trips(around).T)

    def write_now(self) -> None:
        """The `now` key, and `latest`: the newest closed minute under a name that does not change."""
        books, closed, people = self._books, self._books.marks.closed, self.occupancy()
        day = books.time.day_of(closed - 1)
        entries, exits = books.day_totals(day, closed)[NETWORK].tolist()
        now: dict[str, Value | None] = {
            "time": books.time.iso(closed),
            "service_day": day.isoformat(),
            "entries_today": entries,
            "exits_today": exits,
            "inside": people.inside,
            "pairing_rate": people.pairing_rate and round(people.pairing_rate, 4),
        }
        self._shelf.replace_fields("now", now)
        newest = zip(
            books.places.subjects, books.minutes.counts(np.array([closed - 1]))[0].tolist(), strict=True
        )
        latest: dict[str, int] = {}
        for (scope, subject), (entries, exits) in newest:
            if entries or exits:
                latest.update(_fields(scope, subject, entries, exits))
        self._shelf.replace_fields("latest", latest)


def _fields(scope: str, subject: str, entries: int, exits: int) -> dict[str, int]:
    name = scope if scope == "network" else f"{scope}:{subject}"
    return {f"entries:{name}": entries, f"exits:{name}": exits}
