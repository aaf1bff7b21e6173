"""The aggregator of the tap stream."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby

from models.anomalies.predicted_surges import AHEAD_MINUTES
from models.anomalies.recent import LOOK_BACK_MINUTES
from streams.core.config import Settings
from streams.domain.aggregator import minutes_to_check
from streams.domain.alerts.finding import Detections
from streams.domain.alerts.kinds import OD_SURGE, AlertKind
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.records.base import Outputs
from streams.engine.publish_interval import PublishInterval
from streams.engine.registry import NameRegistry
from streams.engine.shard import Changes
from streams.engine.state_store import StateStore
from streams.metro.alert_kinds import SURGE
from streams.metro.archive import DayArchiver
from streams.metro.day_models import DayModels
from streams.metro.flow.station_detector import NOTHING
from streams.metro.forecaster import MetroForecast, MetroForecaster
from streams.metro.frame import FRAMES
from streams.metro.frame_builder import frame_of
from streams.metro.od.live import LiveOd
from streams.metro.periods.now import current_periods
from streams.metro.periods.tracker import PeriodTracker
from streams.metro.publisher import TapPublisher
from streams.metro.taps.aggregates import TapAggregates

OD_CHECK_EVERY_MINUTES = 5
REST_OF_DAY_EVERY_MINUTES = 15
# When more minutes than this close at once, estimates would be out of date before they were read.
CATCHING_UP_MINUTES = 6


class TapAggregator:
    """Sums the taps, checks each closed minute for alerts, and forecasts from the last one. See `Aggregator`."""

    def __init__(
        self, settings: Settings, state: StateStore, registry: NameRegistry, alerts: AlertTracker
    ) -> None:
        self._settings, self._state, self.alerts = settings, state, alerts
        self.aggregates = aggregates = TapAggregates(settings, state, registry)
        self._day_models = DayModels(settings, state, aggregates, alerts.acts)
        self._od = LiveOd(settings, state, aggregates)
        self._periods = PeriodTracker(settings, state, aggregates, alerts)
        self.forecaster = MetroForecaster(settings, state, aggregates, self._day_models, self._od, alerts)
        self._archive = DayArchiver(settings, state, aggregates, self._day_models, self._od)
        self._publisher = TapPublisher(settings, state, aggregates)
        self._changed, self._is_new = False, True
        self._rest_of_day_interval = PublishInterval(REST_OF_DAY_EVERY_MINUTES)

    @property
    def closed(self) -> int:
        return self.aggregates.checkpoint.closed

    def merge(self, changes: list[Changes]) -> None:
        self.aggregates.apply(changes)
        self._changed = True

    def close_minutes(self, closed: int, now_s: float, outputs: Outputs) -> None:
        aggregates, checkpoint = self.aggregates, self.aggregates.checkpoint
        self.alerts.acts.refresh()
        if closed > checkpoint.closed and aggregates.places.stations:
            since, checkpoint.closed, self._changed = checkpoint.closed, closed, True
            aggregates.delays.end_minute()
            for day, minutes in groupby(
                minutes_to_check(checkpoint.unwatched_hours, since, closed), aggregates.time.day_of
            ):
                if closed // 60 > since // 60 or day > aggregates.time.day_of(since - 1):
                    self._archive.add_days_before(day)
                self._check_minutes(day, list(minutes), now_s, outputs)
        outputs.records += self._periods.advance(checkpoint.closed, now_s)

    def prepare_commit(self, before: int, quiet: bool, now_s: float, outputs: Outputs) -> None:
        checkpoint = self.aggregates.checkpoint
        closed = checkpoint.closed
        if closed > checkpoint.forecast_at or (quiet and closed > checkpoint.estimated_at):
            self._publish_forecasts(
                quiet or closed - checkpoint.forecast_at <= CATCHING_UP_MINUTES, now_s, outputs
            )
        elif closed and self._is_new:  # the last leader may have died before sending, or had other settings
            self._publish_latest(self.forecaster.forecast_again(checkpoint.estimated_at == closed), outputs)
            self._od.discard_unsaved()
        self._is_new = False
        if self._publisher.add_records(before, quiet, now_s, outputs) or self._changed:
            if closed:
                self._publisher.write_now()
            self.save()
            self._od.save()
            self._changed = False

    def save(self) -> None:
        """Write the counts to the store, which frees the memory of the old ones."""
        self.aggregates.save()

    def _check_minutes(self, day: date, minutes: list[int], now_s: float, outputs: Outputs) -> None:
        aggregates, checkpoint = self.aggregates, self.aggregates.checkpoint
        ends = [minute + 1 for minute in minutes]
        for end, seen in zip(ends, self._detections(day, ends), strict=True):
            checkpoint.surged_at = {
                name: at for name, at in checkpoint.surged_at.items() if end - at <= AHEAD_MINUTES
            }
            checkpoint.surged_at |= {finding.subject: end for finding in seen[SURGE].findings}
            for kind, (findings, lingering) in seen.items():
                explain = self.forecaster.explainer(kind, end)
                outputs.records += self.alerts.update(kind, end, findings, lingering, now_s, explain)
            outputs.records += self.alerts.detect(aggregates, end, now_s)
            if end % OD_CHECK_EVERY_MINUTES == 0:
                outputs.records += self._check_ods(end, now_s)

    def _detections(self, day: date, ends: list[int]) -> Iterable[dict[AlertKind, Detections]]:
        """At the end of each minute. Idle hours are ruled out together, so a thin feed costs little."""
        aggregates, detector = self.aggregates, self._day_models.detector(day)
        slots = [aggregates.time.day_and_slot(end - 1)[1] + 1 for end in ends]
        read = aggregates.time.counted_minutes(day)[max(min(slots) - LOOK_BACK_MINUTES, 0) : max(slots)]
        latest = aggregates.minutes.counts(read).take(aggregates.places.station_columns, 1)
        if not self.alerts.any_open and detector.is_idle(latest, max(slots)):
            return [NOTHING] * len(ends)
        counts, delays = aggregates.station_counts(day), aggregates.station_delays()
        return (detector.detect(counts[:slot], delays, end) for slot, end in zip(slots, ends, strict=True))

    def _check_ods(self, end: int, now_s: float) -> list[Alert]:
        """An estimate that wavers must miss twice before its alert resolves."""
        checkpoint = self.aggregates.checkpoint
        findings, lingering = self._od.surges(end, checkpoint.closed), checkpoint.surging_ods
        checkpoint.surging_ods = {finding.key for finding in findings}
        blind = not findings and self.alerts.any_open and self._od.withheld(end) is not None
        return self.alerts.update(OD_SURGE, end, findings, lingering, now_s, blind=blind)

    def _publish_forecasts(self, with_estimates: bool, now_s: float, outputs: Outputs) -> None:
        checkpoint, publisher = self.aggregates.checkpoint, self._publisher
        latest = self.forecaster.forecast_and_alert(with_estimates, now_s, outputs)
        self._publish_latest(latest, outputs)
        if self._rest_of_day_interval.due(checkpoint.closed - checkpoint.day_forecast_at, False, now_s):
            outputs.latest += publisher.forecasts(
                "rest_of_day", self.forecaster.rest_of_day(latest.forecast), latest.status
            )
            checkpoint.day_forecast_at = checkpoint.closed
        if latest.trips:
            outputs.latest += self._od.records(latest.trips, now_s)
        checkpoint.forecast_at, self._changed = checkpoint.closed, True
        if with_estimates:
            checkpoint.estimated_at = checkpoint.closed

    def _publish_latest(self, latest: MetroForecast, outputs: Outputs) -> None:
        """The records and the board's frame that every minute replaces."""
        publisher = self._publisher
        outputs.latest += publisher.forecasts("next_2_hours", latest.forecast, latest.status)
        if latest.loads:
            outputs.latest += latest.loads.records
        network = self.forecaster.network
        frame = frame_of(latest, self.aggregates, network, publisher.occupancy().inside)
        frame.periods = current_periods(self._state, frame.sections, network, self._settings.headways)
        FRAMES.put(self._state, frame, self._settings, keep=latest.trips is not None)
