"""What is coming, as seen from the last closed minute: flows, trips and loads, and the alerts that they raise."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.flow.forecaster import Forecast
from models.occupancy import MIN_TO_JUDGE, TRUSTED_PAIRING
from streams.core.config import Settings
from streams.domain.alerts.finding import NETWORK, Explain, Finding, main_shares
from streams.domain.alerts.kinds import AlertKind
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.records.base import Outputs, Status
from streams.engine.state_store import StateStore
from streams.ingest.network.reading import load_network
from streams.metro.alert_kinds import OVERLOAD, PREDICTED_SURGE, STRANDED, SURGE, UNPAIRED
from streams.metro.day_models import DayModels
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.flow.scorecard import Scorecard
from streams.metro.loads.declarations import declarations
from streams.metro.loads.estimator import LoadEstimate, LoadEstimator
from streams.metro.loads.findings import with_origins
from streams.metro.od.live import LiveOd
from streams.metro.od.now import OdNow, Withheld
from streams.metro.taps import places
from streams.metro.taps.aggregates import TapAggregates

NEAR_STEPS = 120 // STEP_MINUTES
EXPLAINED_MINUTES = 15  # those who travel now say nothing of an alert older than this
ARRIVING_MINUTES = 5  # this long after a window, those on their way to a station are other people


@dataclass(frozen=True)
class MetroForecast:
    """The flows, trips and loads that are expected after the last closed minute."""

    forecast: Forecast  # for each station, and then each of `places.group_columns`
    status: list[Status]  # goes with it
    trips: OdNow | Withheld | None  # None if no estimate was asked for
    loads: LoadEstimate | None
    closed: np.ndarray  # [the network's section]


class MetroForecaster:
    """Makes a `MetroForecast` for the last closed minute, and updates the alerts that follow from it."""

    def __init__(
        self,
        settings: Settings,
        state: StateStore,
        aggregates: TapAggregates,
        day_models: DayModels,
        od: LiveOd,
        alerts: AlertTracker,
    ) -> None:
        self._aggregates, self._day_models, self._od, self._alerts = aggregates, day_models, od, alerts
        self._scorecard, self.network = Scorecard(state), load_network(settings)
        self._loads = LoadEstimator(settings, self.network, state) if self.network else None
        self._day_so_far: _DaySoFar | None = None

    def forecast_and_alert(self, with_estimates: bool, now_s: float, outputs: Outputs) -> MetroForecast:
        """The next two hours. The changes to alerts go to `outputs`."""
        current = self._forecast(with_estimates)
        outputs.records += self._update_alerts(current, now_s)
        self._day_so_far = None
        return current

    def forecast_again(self, with_estimates: bool) -> MetroForecast:
        """The same forecast for a minute whose alerts are already up to date. It changes no alert."""
        current, self._day_so_far = self._forecast(with_estimates), None
        return current

    def rest_of_day(self, near: Forecast) -> Forecast:
        """The forecast to the end of the service day. Its first steps are those of `near`."""
        now, self._day_so_far = self._now(), None
        whole = now.flow.forecast(now.reported, None, with_model=now.with_model)
        for name in ("p10", "p50", "p90"):
            getattr(whole, name)[: len(near.p50)] = getattr(near, name)
        return whole

    def explainer(self, kind: AlertKind, minute: int) -> Explain:
        """Adds where the crowd of a station's window is going, or where it comes from."""
        is_current = self._aggregates.checkpoint.closed - minute <= EXPLAINED_MINUTES

        def explained(finding: Finding) -> Finding:
            if kind.group != "crowd" or not is_current or not isinstance(trips := self._now().trips, OdNow):
                return finding
            station, end = finding.subject, finding.start + (finding.minutes or 0)
            are_on_their_way = end > minute - ARRIVING_MINUTES
            origins = trips.origins(station) if finding.measure != "entries" and are_on_their_way else {}
            destinations = (
                trips.destinations(station, finding.start, end) if finding.measure != "exits" else {}
            )
            return replace(finding, origins=main_shares(origins), destinations=main_shares(destinations))

        return explained

    def _forecast(self, with_estimates: bool) -> MetroForecast:
        now = self._now()
        trips = now.trips if with_estimates else None
        forecast = trips.sharpened(now.forecast) if isinstance(trips, OdNow) else now.forecast
        loads, closed = None, np.zeros(0, bool)
        if self._loads:
            declared = declarations(self._alerts.acts.spans, now.closed)
            if isinstance(trips, OdNow):
                loads = self._loads.update(trips.window, trips.stations.names, declared)
            closed = self._loads.closed_now(now.closed, declared)
        trusted: Status = "ok" if now.with_model else "fallback"
        status: list[Status] = ["warming_up" if cold else trusted for cold in forecast.warming_up]
        return MetroForecast(forecast, status, trips, loads, closed)

    def _update_alerts(self, current: MetroForecast, now_s: float) -> list[Alert]:
        aggregates, alerts, now, loads = self._aggregates, self._alerts, self._now(), current.loads
        surging = {one.subject for one in alerts.alerts if one.kind == SURGE.name}
        surging.update(aggregates.checkpoint.surged_at)
        coming = self._day_models.detector(now.day).detect_ahead(
            now.counts, aggregates.station_delays(), now.closed, current.forecast, now.flow.usual, surging
        )
        explain = self.explainer(PREDICTED_SURGE, now.closed)
        changes = alerts.update(PREDICTED_SURGE, now.closed, *coming, now_s, explain)
        if self._loads and current.trips:
            changes += self._update_load_alerts(loads, explain, now_s)
            changes += alerts.update(UNPAIRED, now.closed, [] if loads else self._unpaired(), (), now_s)
            overloads = {one.subject: one.id for one in alerts.alerts if one.kind == OVERLOAD.name}
            if overloads:
                alerts.adviser.ask(partial(self._loads.advice, loads.loading, overloads) if loads else dict)
        return changes

    def _update_load_alerts(
        self, loads: LoadEstimate | None, explain_station: Explain, now_s: float
    ) -> list[Alert]:
        update, closed = self._alerts.update, self._aggregates.checkpoint.closed
        if not loads:
            return [
                one
                for kind in (STRANDED, OVERLOAD)
                for one in update(kind, closed, [], (), now_s, blind=True)
            ]

        def explain(finding: Finding) -> Finding:
            return with_origins(finding, loads.loading) if finding.ends else explain_station(finding)

        changes = update(STRANDED, closed, loads.stranded, (), now_s)
        return changes + update(OVERLOAD, closed, loads.overloads, loads.lingering, now_s, explain)

    def _unpaired(self) -> list[Finding]:
        minutes, closed = self._aggregates.minutes, self._aggregates.checkpoint.closed
        hour = np.arange(closed - 60, closed)
        exits = int(minutes.counts(hour)[:, places.NETWORK, 1].sum())
        ended = int(minutes.trips(hour)[:, 1].sum())
        is_low = exits >= MIN_TO_JUDGE and ended < TRUSTED_PAIRING * exits
        return [Finding(NETWORK, int(hour[0]), 60, ended, exits, 0)] if is_low else []

    def _now(self) -> "_DaySoFar":
        if not self._day_so_far or self._day_so_far.closed != self._aggregates.checkpoint.closed:
            self._day_so_far = _DaySoFar(self._aggregates, self._day_models, self._scorecard, self._od)
        return self._day_so_far


class _DaySoFar:
    """The day so far, and what is worked out from it only when it is wanted."""

    def __init__(
        self, aggregates: TapAggregates, day_models: DayModels, scorecard: Scorecard, od: LiveOd
    ) -> None:
        self.closed, self._od = aggregates.checkpoint.closed, od
        self.day, slot = aggregates.time.day_and_slot(self.closed - 1)
        self.flow, self.counts = day_models.flow(self.day), aggregates.station_counts(self.day)[: slot + 1]
        self.reported = self.flow.reported(self.counts, aggregates.station_delays())
        version = day_models.model.number
        if scorecard.is_due(self.closed):
            scorecard.score_and_replace(self.closed, self.reported, self._by_model, version)
        self.with_model = not scorecard.has_fallen_back(version)

    @cached_property
    def forecast(self) -> Forecast:
        if self.with_model:
            return self._by_model
        return self.flow.forecast(self.reported, NEAR_STEPS, with_model=False)

    @cached_property
    def _by_model(self) -> Forecast:
        return self.flow.forecast(self.reported, NEAR_STEPS, with_model=True)

    @cached_property
    def trips(self) -> OdNow | Withheld:
        return self._od.now(self.closed, self.reported, self.forecast)
