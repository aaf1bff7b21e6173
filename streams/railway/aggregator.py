"""The aggregator of the query stream."""

from collections.abc import Iterator
from datetime import date
from itertools import islice

from streams.core.config import Settings
from streams.core.local_time import date_of
from streams.domain.aggregator import minutes_to_check
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.history.days import IMPORTED_KEY
from streams.domain.history.queries import QueryDay, QueryHistory
from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.records.base import Outputs, Record, Status
from streams.domain.refit.versions import ServingModel
from streams.engine.registry import NameRegistry
from streams.engine.shard import Changes
from streams.engine.state_store import StateStore
from streams.railway.aggregates import HELD_MINUTES, QueryAggregates
from streams.railway.alert_kinds import OD_HOT
from streams.railway.burst_detector import BurstDetector
from streams.railway.curves import Curves, curves_of
from streams.railway.demand_records import DemandRecords
from streams.railway.frame import PROJECT_EVERY_MINUTES, FrameBuilder
from streams.railway.hot_date_detector import RATIO_FACTOR_AT_CHECK, HotDateDetector
from streams.railway.projections import DemandModels, project_dates
from streams.railway.publisher import QueryPublisher
from streams.railway.trainers import CLUSTERS, PRESALE

MAX_RECORDS_A_COMMIT = 100_000  # a large network's first projection has millions


class QueryAggregator:
    """Sums the queries, checks for bursts and hot dates, and projects demand. See `Aggregator`."""

    def __init__(
        self, settings: Settings, state: StateStore, registry: NameRegistry, alerts: AlertTracker
    ) -> None:
        self._state, self._settings, self.alerts = state, settings, alerts
        self.aggregates = QueryAggregates(settings, state, registry)
        self._publisher = QueryPublisher(settings, state, self.aggregates)
        self._bursts = BurstDetector(settings, self.aggregates)
        self._hot = HotDateDetector(settings.surges.multiples, state)
        self._presale, self._clusters = ServingModel(state, PRESALE), ServingModel(state, CLUSTERS)
        self._records = DemandRecords()
        self._unsent: Iterator[Record] | None = None
        self._history = QueryHistory(state, settings.retention)
        self._past: dict[date, QueryDay | None] = {}
        self._imported: bytes | None = None
        self._changed = False

    @property
    def closed(self) -> int:
        return self.aggregates.checkpoint.closed

    def merge(self, changes: list[Changes]) -> None:
        self.aggregates.apply(changes)
        self._changed = True

    def close_minutes(self, closed: int, now_s: float, outputs: Outputs) -> None:
        time, checkpoint = self.aggregates.time, self.aggregates.checkpoint
        if closed <= checkpoint.closed or not self.aggregates.stations:
            return
        archived_hour = checkpoint.closed // 60
        for minute in minutes_to_check(checkpoint.unwatched_hours, checkpoint.closed, closed):
            end = minute + 1
            for kind, (findings, lingering) in self._bursts.detect(end).items():
                outputs.records += self.alerts.update(kind, end, findings, lingering, now_s)
            outputs.records += self.alerts.detect(self.aggregates, end, now_s)
            day = time.calendar_day(end)
            if end // 60 > archived_hour:
                archived_hour = end // 60
                self._archive_before(day)
            if caution := RATIO_FACTOR_AT_CHECK.get(end - time.midnight(day)):
                outputs.records += self._check_hot_dates(day, end, caution, now_s)
        checkpoint.closed, self._changed = closed, True

    def prepare_commit(self, before: int, quiet: bool, now_s: float, outputs: Outputs) -> None:
        checkpoint = self.aggregates.checkpoint
        if self._unsent is None and self._projection_is_due():
            self._unsent, checkpoint.projected_at = self._projected(checkpoint.closed), checkpoint.closed
        if self._unsent is not None:
            records = list(islice(self._unsent, MAX_RECORDS_A_COMMIT))
            outputs.latest += records
            if len(records) < MAX_RECORDS_A_COMMIT:
                self._unsent = None
        if self._changed or checkpoint.unpublished_minutes or checkpoint.unpublished_days:
            self._publisher.minutes(before)
            self._publisher.features(quiet, now_s)
            self.aggregates.save(self._bursts.state())
            self._changed = False

    def drop_old_minutes(self) -> None:
        """Free the memory of minutes that only late queries would need. For input that is in time order."""
        self.aggregates.minutes.forget(self.closed - HELD_MINUTES)
        self.aggregates.save({})

    def _check_hot_dates(self, day: int, closed: int, caution: float, now_s: float) -> list[Alert]:
        if not (models := self._models(caution)):
            return []
        curves = self._curves(day)
        coming = project_dates(curves, models, date_of(day), finished=False)
        findings, lingering = self._hot.detect(curves, coming, closed, self.alerts.alerts)
        return self.alerts.update(OD_HOT, closed, findings, lingering, now_s)

    def _projection_is_due(self) -> bool:
        checkpoint = self.aggregates.checkpoint
        new_models = self._presale.is_outdated() or self._clusters.is_outdated()
        return checkpoint.closed > 0 and (
            new_models or checkpoint.closed - checkpoint.projected_at >= PROJECT_EVERY_MINUTES
        )

    def _projected(self, closed: int) -> Iterator[Record]:
        day, models = self.aggregates.time.calendar_day(closed - 1), self._models()
        curves = self._curves(day)
        builder = FrameBuilder(curves, date_of(day), closed, {alert.subject for alert in self.alerts.alerts})
        status: Status = "ok" if models and not models.presale.warming_up else "warming_up"
        if models:
            coming = map(builder.add, project_dates(curves, models, date_of(day), finished=False))
            yield from self._records.changed(curves, coming, self.aggregates.time.iso(closed), status)
        else:
            builder.add_only_what_was_seen()
        builder.store(self._state, status, self._settings)

    def _models(self, caution: float = 1.0) -> DemandModels | None:
        """Those in service, unless they were fitted for another length of presale."""
        presale = self._presale.model()
        clusters = self._clusters.model()
        days = self._settings.queries.presale_days
        if presale is None or presale.presale_days != days:
            return None
        if clusters and any(len(one.mean_curve) != days for one in clusters.by_day_class.values()):
            clusters = None
        return DemandModels(presale, clusters, self._settings.queries.hot_ratio * caution)

    def _curves(self, day: int) -> Curves:
        """Of that day so far, and of those before it on which the dates now on sale were queried."""
        if (imported := self._state.get(IMPORTED_KEY)) != self._imported:
            self._past, self._imported = {}, imported
        before = [date_of(day - back) for back in range(1, self._settings.queries.presale_days)]
        self._past = {past: self._past.get(past) or self._history.read(past) for past in before}
        days = {past: one for past, one in self._past.items() if one}
        return curves_of(days | {date_of(day): self.aggregates.day(day)}, self._settings, date_of(day))

    def _archive_before(self, today: int) -> None:
        """Days that have ended join the history, and join it again when late queries have revised them."""
        checkpoint = self.aggregates.checkpoint
        for day in sorted(day for day in checkpoint.unarchived_days if day < today):
            checkpoint.unarchived_days.remove(day)
            self._history.write(date_of(day), self.aggregates.day(day))
            self._past.pop(date_of(day), None)
