"""One service day of station flows against their baseline: its surges, drops and feed gaps."""

from collections.abc import Collection
from dataclasses import fields
from datetime import date
from typing import get_args

import numpy as np

from models.anomalies.baseline import Baseline
from models.anomalies.detection import Detection, Thresholds
from models.anomalies.drops import find_drops
from models.anomalies.gaps import find_gaps
from models.anomalies.idle import is_idle
from models.anomalies.predicted_surges import find_coming_surges
from models.anomalies.recent import Expectation, Recent
from models.anomalies.surges import find_surges
from models.flow.forecaster import Forecast
from models.flow.history import PastDays
from models.flow.series import MEASURES
from models.surge import level
from streams.core.config import Settings
from streams.core.config.surges import StationSurges
from streams.domain.alerts.finding import NETWORK, Detections, Finding
from streams.domain.alerts.kinds import AlertKind
from streams.domain.outputs.records.alerts import Measure
from streams.ingest.known_stations import station_names
from streams.ingest.stations import UNKNOWN
from streams.metro.alert_kinds import DROP, FEED_GAP, PREDICTED_SURGE, SURGE
from streams.metro.flow.past import unknown_declared_stations

DETECTORS = {SURGE: find_surges, DROP: find_drops, FEED_GAP: find_gaps}


NOTHING = dict.fromkeys(DETECTORS, Detections([], set()))


class StationDetector:
    """Finds surges, drops and feed gaps at the stations on one service day.

    Takes the day so far as `counts[slot, station, measure]`, and each station's habitual delay in minutes.

    `closed` is the minute at which those slots end. Build a new one when the stations, the declarations or a
    past day change.
    """

    def __init__(self, day: date, stations: list[str], past: PastDays, settings: Settings) -> None:
        self._subjects, self._slot_minutes = np.array([*stations, NETWORK], object), past.slot_minutes
        self.expectation = Expectation(Baseline(past, day))
        self._rules = rules = _rules_by_subject(settings, [*stations, NETWORK])
        self._thresholds, self._network_thresholds = (
            Thresholds(*(rules[field.name][some].repeat(MEASURES) for field in fields(Thresholds)))
            for some in (slice(-1), slice(-1, None))
        )

    def detect(self, counts: np.ndarray, delay: np.ndarray, closed: int) -> dict[AlertKind, Detections]:
        """By kind. Every kind is there, so that its alerts can resolve."""
        recent = Recent(self.expectation, counts, delay)
        return {
            kind: self._detections(
                kind, find(recent, self._thresholds, self._network_thresholds), closed, len(counts)
            )
            for kind, find in DETECTORS.items()
        }

    def is_idle(self, latest: np.ndarray, end: int) -> bool:
        """Whether `detect` would find nothing, given counts that end at slot `end`. They must cover all it reads."""
        observed, expected = latest.sum(0).ravel(), self.expectation.by_slot[end - len(latest) : end].sum(0)
        return is_idle(observed, expected, self._thresholds, self._network_thresholds)

    def detect_ahead(
        self,
        counts: np.ndarray,
        delay: np.ndarray,
        closed: int,
        forecast: Forecast,
        usual: np.ndarray,
        surging: Collection[str],
    ) -> Detections:
        """For `predicted_surge`. `forecast` starts at `closed` and rests on `usual[slot, station, measure]`.

        The `surging` stations are left out.
        """
        p10, p50, usual = (
            each[:, : counts.shape[1]].reshape(len(each), counts[0].size)
            for each in (forecast.p10, forecast.p50, usual)
        )
        recent = Recent(self.expectation, counts, delay)
        detection = find_coming_surges(recent, self._thresholds, self._network_thresholds, p10, p50, usual)
        findings, lingering = self._detections(PREDICTED_SURGE, detection, closed, len(counts))
        findings = [one for one in findings if one.subject not in surging]
        return Detections(findings, lingering.difference(surging))

    def _detections(self, kind: AlertKind, detection: Detection, closed: int, now: int) -> Detections:
        findings = [
            Finding(
                self._subjects[n],
                closed + int(detection.start[n] - now) * self._slot_minutes,
                int(detection.slots[n]) * self._slot_minutes,
                float(detection.observed[n]),
                float(detection.expected[n]),
                self._level(kind, detection, n),
                measure=None if kind is FEED_GAP else get_args(Measure)[detection.measure[n]],
            )
            for n in np.flatnonzero(detection.raised).tolist()
            if self._subjects[n] != UNKNOWN
        ]
        return Detections(findings, set(self._subjects[np.flatnonzero(detection.lingering)]))

    def _level(self, kind: AlertKind, detection: Detection, n: int) -> int:
        """A drop is rated as a surge the other way up. A forecast is no more than a warning."""
        if kind in (FEED_GAP, PREDICTED_SURGE):
            return int(self._subjects[n] == NETWORK)
        less, more = sorted([float(detection.observed[n]), float(detection.expected[n])])
        excess = self._rules["people_per_hour"][n] / 60 * detection.slots[n] * self._slot_minutes
        return int(level(more, less, excess, [self._rules[name][n] for name in ("major", "critical")]))


def unknown_stations(settings: Settings, stations: list[str]) -> list[str]:
    """The names in thresholds, events and closures that no data has named."""
    canonical = station_names(settings).canonical
    ruled = {name for name in settings.surges.stations if canonical(name) not in (*stations, NETWORK)}
    return sorted(ruled | unknown_declared_stations(settings, stations))


def _rules_by_subject(settings: Settings, subjects: list[str]) -> dict[str, np.ndarray]:
    """Each threshold that a station may set, by subject. The last subject is the network."""
    rule, canonical = settings.surges, station_names(settings).canonical
    values = {name: np.full(len(subjects), float(getattr(rule, name))) for name in StationSurges.model_fields}
    values["ratio"][-1] = rule.network_ratio
    values["people_per_hour"][-1] *= np.sqrt(len(subjects) - 1)
    for station, own in rule.stations.items():
        if canonical(station) in subjects:
            for name, value in own.model_dump(exclude_none=True).items():
                values[name][subjects.index(canonical(station))] = value
    return values
