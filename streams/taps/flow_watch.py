"""One service day of station flows against the usual: its forecasts and its surges."""

from datetime import date

import numpy as np

from models.feed import silent
from models.forecast.forecaster import Forecast, Forecaster
from models.forecast.groups import Groups
from models.forecast.history import History
from models.forecast.model import Model
from models.surge import LOOK_BACK_MINUTES, WINDOWS, find_surges, level
from streams.alerts.finding import Finding
from streams.config.surges import Surges
from streams.reading.stations import UNKNOWN


class FlowWatch:
    """Takes the day so far as `counts[minute, station, measure]`, and each station's habitual delay."""

    def __init__(
        self, day: date, stations: list[str], past: History, model: Model | None, groups: np.ndarray
    ) -> None:
        """`groups[group, station]` are the shares that make up the network and each line."""
        self._stations = stations
        plain = Forecaster(None, past, day)
        self._forecasters = {False: plain, True: Forecaster(model, past, day) if model else plain}
        self._groups = Groups(plain, groups)
        self.usual = plain.usual

        # Any days make a better forecast than none, but only like days can say what is a surge.
        profile, day_type = plain.profile, past.calendar.day_type
        has_like_days = any(day_type(other) == day_type(day) for other in past.days)
        self._usual_entries = np.where(
            profile.borrowed[:, ::2] | (not has_like_days), np.nan, self.usual[..., 0]
        )
        mean = profile.usual_steps[:, ::2]
        variance = profile.spread[:, ::2] ** 2 * (mean > 0)
        self._dispersion = np.maximum(variance.sum(0) / np.maximum(mean.sum(0), 1), 1)

    def reported(self, counts: np.ndarray, delay: np.ndarray | int = 0) -> np.ndarray:
        """The counts, with NaN where a station was silent or has yet to finish uploading."""
        usual = self.usual[: len(counts)]
        missing = silent(counts[..., 0] + counts[..., 1], usual[..., 0] + np.nan_to_num(usual[..., 1]))
        missing |= np.arange(len(counts))[:, None] >= len(counts) - delay
        reported = counts.astype(np.float32)
        reported[missing] = np.nan
        return reported

    def forecast(self, reported: np.ndarray, steps: int | None, *, with_model: bool) -> Forecast:
        """For each station, and then each group."""
        stations = self._forecasters[with_model].forecast(reported, steps)
        both = zip(vars(stations).values(), vars(self._groups.combine(stations)).values(), strict=True)
        return Forecast(*(np.concatenate(pair, axis=min(1, pair[0].ndim - 1)) for pair in both))

    def surges(
        self, counts: np.ndarray, delay: np.ndarray, closed: int, rule: Surges
    ) -> tuple[list[Finding], set[str]]:
        recent = slice(max(0, len(counts) - LOOK_BACK_MINUTES), len(counts))
        entries, usual = counts[recent, :, 0], self._usual_entries[recent]
        if np.isnan(usual).all() or entries.sum(0).max() < rule.people_per_hour / 60 * WINDOWS[0]:
            return [], set()
        found = find_surges(entries, usual, self._dispersion, delay, rule.ratio, rule.people_per_hour)
        findings = []
        for n in np.flatnonzero(found.raised):
            minutes, observed, expected = (
                int(found.minutes[n]),
                float(found.observed[n]),
                float(found.expected[n]),
            )
            severity = level(observed, expected, rule.people_per_hour / 60 * minutes)
            if self._stations[n] != UNKNOWN:
                start = closed - len(entries) + int(found.start[n])
                findings.append(Finding(self._stations[n], start, minutes, observed, expected, severity))
        return findings, {self._stations[n] for n in np.flatnonzero(found.lingering)}
