"""The default forecaster: an MLP, shared by all series, corrects each one's Gaussian process and sets its band.

The MLP cannot tell series apart. So one day ahead, a ridge regression for each series adds its own habits, such as
arrivals that trail departures. A forecast n days ahead sees only the queries with leads of n and more.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.daily import calibration, inputs
from models.daily.calendar_process import fit_weights, look_ahead
from models.daily.covariance import Patterns
from models.daily.history import MAX_STEPS, DailySeries
from models.daily.mlp import Examples, Mlp
from models.daily.spring_festival import SpringFestival
from models.flow.series import P90_SIGMAS

NORMAL_QUANTILES = P90_SIGMAS * np.array([-1, 0, 1])  # what an untrained network forecasts
LOG_OFFSET = 0.1  # of a series' scale, so that a day of zero is not infinitely far away
OPENING_SHARE = 0.8  # of its first year's median: below it a new series is still finding its passengers
MAX_EXAMPLES = 60_000
SETTLING_DAYS = 14  # with less data than this the process is too vague to learn from
SERIES_RIDGE = 400.0  # about the days of data at which a series' own correction gets half its weight
RESIDUAL_LIMIT = 2.5  # standard deviations: so that a typhoon is not learnt


@dataclass(frozen=True)
class SeriesParameters:
    """What is fitted to each series on its own. The first axis of every array is the series."""

    scale: np.ndarray
    settled: np.ndarray  # the ordinal of the first date that counts
    weights: np.ndarray  # [series, pattern]

    @classmethod
    def fit(cls, history: DailySeries) -> "SeriesParameters":
        scale = np.nanmean(history.values, axis=1) + 10
        settled = history.first_day.toordinal() + np.array([_opening_days(row) for row in history.values])
        patterns = Patterns.of(history.calendar, history.first_day, history.days)
        weights = [fit_weights(patterns, logs) for logs in _to_logs(history, scale, settled)]
        return cls(scale, settled, np.array(weights))

    def logs(self, history: DailySeries) -> np.ndarray:
        return _to_logs(history, self.scale, self.settled)

    def examples(self, history: DailySeries, rng: np.random.Generator) -> Examples:
        """Forecasts that could have been made within `history`, a third of them one day ahead."""
        count = min(3 * history.days, MAX_EXAMPLES // len(history.names) + 1)
        days = np.array([np.resize(rng.permutation(history.days), count) for _ in history.names])
        steps = np.exp(rng.uniform(np.log(2), np.log(MAX_STEPS + 1), days.shape)).astype(int)
        steps[:, : count // 3] = 1
        origins = (days - steps).clip(0)
        logs = self.logs(history)

        rows, targets, target_days = [], [], []
        for series, (row, mean, spread) in enumerate(self.cases(history, origins, steps)):
            target = (logs[series, days[series]] - mean) / spread
            usable = np.isfinite(target) & _has_enough_days(logs[series])[origins[series]]
            rows.append(row[usable])
            targets.append(target[usable])
            target_days.append(days[series, usable])
        lagged_ages = np.tile(np.arange(1, inputs.MAX_LOOK_BACK + 1), 4)  # the first four blocks of `cases`
        ages = np.pad(lagged_ages, (0, rows[0].shape[1] - len(lagged_ages)))
        return Examples(np.vstack(rows), np.hstack(targets), np.hstack(target_days), ages)

    def cases(
        self, history: DailySeries, origins: np.ndarray, steps: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each series, at its row of `origins` and `steps`: the MLP's inputs, the mean and the spread."""
        patterns = Patterns.of(history.calendar, history.first_day, history.days + MAX_STEPS)
        logs = self.logs(history)
        bases = [
            look_ahead(patterns, weights, row).at(at, ahead)
            for weights, row, at, ahead in zip(self.weights, logs, origins, steps, strict=True)
        ]
        counted = np.array([base.counted for base in bases])
        others_surprise = _mean_of_others(np.where(np.isfinite(logs), counted, np.nan))
        lead_over_others = logs - _mean_of_others(logs)
        calendar = inputs.calendar_inputs(history)

        for series, (base, at, ahead) in enumerate(zip(bases, origins, steps, strict=True)):
            mean, spread, step = base.mean[:, None], base.spread[:, None], ahead[:, None]
            lead = inputs.look_back(lead_over_others[series], at, inputs.RECENT_DAYS)
            lead = lead[:, : inputs.MAX_LOOK_BACK] - inputs.known_mean(lead)[:, None]
            lately = inputs.look_back(base.counted, at, inputs.RECENT_DAYS)
            implied, variance = np.full((2, len(at), 2), np.nan)
            if history.queries is not None:
                implied, variance = inputs.implied_by_queries(
                    history.queries[series], logs[series], at, ahead
                )
            trust = spread**2 / (spread**2 + variance)
            columns = [
                # The look-back. Dividing by the step tells the network that the last days fade.
                lately[:, : inputs.MAX_LOOK_BACK] / step,
                inputs.look_back(others_surprise[series], at) / step,
                _squash((inputs.look_back(logs[series], at) - mean) / spread) / step,
                _squash(lead / spread) / step,
                # Always seen.
                _squash(inputs.look_back(base.surprise - base.counted, at, 2)) / step,
                _squash((inputs.same_weekday_before(logs[series], at, ahead) - mean) / spread),
                2 * _squash(trust * (implied - mean) / spread),
                2 * trust * np.isfinite(implied),
                inputs.known_mean(np.abs(lately)) - 0.7,
                np.log(step) / 2,
                calendar[at + ahead],
            ]
            yield np.nan_to_num(np.column_stack(columns)).astype(np.float32), base.mean, base.spread


@dataclass(frozen=True)
class CalendarMlp:
    """The default daily forecaster: a Gaussian process for each series, corrected by one shared MLP."""

    # The names of these fields, and of theirs, are keys in the stored model.
    profiles: SeriesParameters
    network: Mlp
    habits: np.ndarray  # [series, input]: how each series' next day departs from the shared network

    @classmethod
    def with_series_corrections(
        cls, history: DailySeries, profiles: SeriesParameters, network: Mlp
    ) -> "CalendarMlp":
        """The network cannot tell series apart: a ridge regression learns, say, that one trails another."""
        origins = np.tile(np.arange(history.days - 1), (len(history.names), 1))
        cases = profiles.cases(history, origins, np.ones_like(origins))
        corrections = []
        for logs, (rows, mean, spread) in zip(profiles.logs(history), cases, strict=True):
            left = ((logs[1:] - mean) / spread).clip(-RESIDUAL_LIMIT, RESIDUAL_LIMIT) - network(rows)[:, 1]
            usable = np.isfinite(left) & _has_enough_days(logs)[:-1]
            known = rows[usable].astype(float)
            ridge = SERIES_RIDGE * np.eye(rows.shape[1])
            corrections.append(np.linalg.solve(known.T @ known + ridge, known.T @ left[usable]))
        return cls(profiles, network, np.array(corrections))

    def predict(self, history: DailySeries, origins: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[series, case, 3] for the pairs of `origins` and `steps`, both [case]."""
        # The same pass repeats the forecasts of the latest days, whose errors calibrate the band.
        days = calibration.days_to_check(origins)[:, None].clip(0)
        past_origins, past_steps = np.broadcast_arrays((days - calibration.STEPS).clip(0), calibration.STEPS)
        forecasts = self._log_quantiles(
            history, np.append(origins, past_origins), np.append(steps, past_steps)
        )
        calibrated = []
        for logs, quantiles in zip(self.profiles.logs(history), forecasts, strict=True):
            wanted, past = np.split(quantiles, [len(origins)])
            actual = np.where(_has_enough_days(logs)[past_origins], logs[days], np.nan)
            misses = calibration.misses(past.reshape(*actual.shape, 3), actual)
            median = wanted[:, 1:2]
            factors = calibration.band_factors(misses, origins, steps)
            calibrated.append(median + factors[:, None] * (wanted - median))
        return (np.exp(calibrated) - LOG_OFFSET).clip(0) * self.profiles.scale[:, None, None]

    def _log_quantiles(
        self, history: DailySeries, origins: np.ndarray, steps: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each series [case, 3], before calibration."""
        every_origin, every_step = (np.tile(each, (len(history.names), 1)) for each in (origins, steps))
        cases = self.profiles.cases(history, every_origin, every_step)
        shares = _shares_undone(history)[:, origins + steps]
        for correction, undone, (rows, mean, spread) in zip(self.habits, shares, cases, strict=True):
            deviations = np.sort(NORMAL_QUANTILES + self.network(rows))
            deviations += np.where(steps == 1, rows @ correction, -undone * deviations[:, 1])[:, None]
            yield mean[:, None] + spread[:, None] * deviations


def _shares_undone(history: DailySeries) -> np.ndarray:
    """[series, day]: how much of the network's move of the p50 is taken back, beyond the next day.

    It has learnt from ordinary days, and would pull the Spring Festival's towards them. Where a series has
    queries it knows more than the process, and its move stands.
    """
    dates = [history.date_of(day) for day in range(history.days + MAX_STEPS)]
    unaided = np.ones(len(history.names), bool)
    if history.queries is not None:
        unaided = np.isnan(history.queries).all(axis=(1, 2))
    return np.outer(unaided, SpringFestival(history.calendar, dates).strength)


def _has_enough_days(logs: np.ndarray) -> np.ndarray:
    return np.isfinite(logs).cumsum() >= SETTLING_DAYS


def _to_logs(history: DailySeries, scale: np.ndarray, settled: np.ndarray) -> np.ndarray:
    ordinals = history.first_day.toordinal() + np.arange(history.days)
    logs = np.log(history.values / scale[:, None] + LOG_OFFSET)
    return np.where(ordinals >= settled[:, None], logs, np.nan)


def _opening_days(values: np.ndarray) -> int:
    """How many days to skip, lest the climb after an opening be taken for a season and expected again."""
    running = np.flatnonzero(values > 0)
    if len(running) < 7:
        return 0
    first_year = values[running[:365]]
    weekly = np.median(sliding_window_view(first_year, 7), axis=1)
    slow_weeks = np.argmax(weekly >= OPENING_SHARE * np.median(first_year))
    return int(running[slow_weeks + 6] if slow_weeks else running[0])


def _mean_of_others(table: np.ndarray) -> np.ndarray:
    """For each series and day, the mean of the other series that have data, NaN if none has."""
    others = np.isfinite(table).sum(axis=0) - np.isfinite(table)
    return (np.nansum(table, axis=0) - np.nan_to_num(table)) / np.where(others, others, np.nan)


def _squash(deviations: np.ndarray) -> np.ndarray:
    return 2 * np.tanh(deviations / 4)
