"""A trained daily model, as the service holds it: forecasts and storage, without torch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, timedelta
from itertools import compress
from typing import Any, get_type_hints

import numpy as np

from models.daily.calendar_mlp import CalendarMlp
from models.daily.history import MAX_STEPS, DailySeries
from models.daily.mlp import Trial
from models.daily.weekday_level import weekday_level
from models.daily.window_mlp import WindowMlp

FORECASTERS = {"calendar": CalendarMlp, "published": WindowMlp}


@dataclass(frozen=True)
class DailyQuantiles:
    """The forecast of daily passengers for each series and day ahead."""

    quantiles: np.ndarray  # [series, step - 1, 3]: p10, p50 and p90, never NaN or negative
    warming_up: np.ndarray  # [series]: whether it got the same-weekday level instead of the model


@dataclass(frozen=True)
class DailyModel:
    """A trained forecaster of daily passengers. It forecasts any series, and marks those it was not trained on."""

    names: tuple[str, ...]
    countries: tuple[str, ...]
    first_day: date  # of the days it was trained on
    last_day: date
    forecaster: CalendarMlp | WindowMlp | None
    trials: tuple[Trial, ...] = ()  # of the networks in its ensemble; for reports, and not stored

    @classmethod
    def untrained(cls) -> "DailyModel":
        return cls((), (), date.min, date.min, None)

    def forecast(self, history: DailySeries, steps: int) -> DailyQuantiles:
        """The `steps` days after the last of `history`, for its series in its order.

        Pass all series, from `first_day` on: each forecast draws on them all. Days that have passed since
        training are used; series that have appeared since are warming up.
        """
        quantiles = self.forecast_from(history, [history.days - 1], range(1, steps + 1))
        return DailyQuantiles(quantiles[:, 0], self.warming_up(history))

    def warming_up(self, history: DailySeries) -> np.ndarray:
        return ~np.isin(history.names, self.names) | np.isnan(history.values).all(axis=1)

    def forecast_from(self, history: DailySeries, origins: Sequence[int], steps: Sequence[int]) -> np.ndarray:
        """[series, origin, step, 3]. An origin is the index of the last day that a forecast may see."""
        if not len(steps) or min(steps) < 1 or max(steps) > MAX_STEPS:
            raise ValueError(f"daily forecasts run from 1 to {MAX_STEPS} days ahead")
        at, ahead = np.array(origins), np.array(steps)
        quantiles = np.empty((len(history.names), len(at), len(ahead), 3))
        young = self.warming_up(history)
        if young.any():
            newcomers = history.select(list(compress(history.names, young)))
            quantiles[young] = np.stack([weekday_level(newcomers, origin, ahead) for origin in at], axis=1)
        if not young.all():
            # The window read grows with each day since training; a year on, it drops its oldest year.
            years_on = (at - history.index_of(self.last_day)).clip(0) // 365
            rows = [self.names.index(name) for name in compress(history.names, ~young)]
            for years in np.unique(years_on):
                start = self.first_day + timedelta(days=365 * int(years))
                predicted = self._predict(history, start, at[years_on == years], ahead)
                quantiles[np.ix_(~young, years_on == years)] = predicted[rows]
        return quantiles

    def _predict(
        self, history: DailySeries, start: date, origins: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        assert self.forecaster
        if history.calendar.countries != self.countries:
            raise ValueError(
                f"the model was trained on the calendar of {', '.join(self.countries)}: refit it"
            )
        if origins.min() < history.index_of(start):
            raise ValueError(f"the model cannot forecast from before {start}")
        window = history.select(self.names).before(history.date_of(origins.max() + 1)).since(start)
        at, ahead = np.meshgrid(origins - history.index_of(start), steps, indexing="ij")
        return self.forecaster.predict(window, at.ravel(), ahead.ravel()).reshape(-1, *at.shape, 3)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Contiguous numeric arrays, as safetensors takes them."""
        arrays = {
            "names": _encode(self.names),
            "countries": _encode(self.countries),
            "days": np.array([self.first_day.toordinal(), self.last_day.toordinal()]),
        }
        for method, kind in FORECASTERS.items():
            if isinstance(self.forecaster, kind):
                arrays |= _flatten(self.forecaster, method)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "DailyModel":
        first_day, last_day = (date.fromordinal(int(day)) for day in arrays["days"])
        method = next((key.partition(".")[0] for key in arrays if "." in key), None)
        forecaster = _rebuild(FORECASTERS[method], arrays, method) if method else None
        return cls(_decode(arrays["names"]), _decode(arrays["countries"]), first_day, last_day, forecaster)


def _flatten(part: Any, path: str) -> dict[str, np.ndarray]:
    """Nested dataclasses of arrays, keyed like `calendar.network.hidden_bias`."""
    if not is_dataclass(part):
        return {path: np.ascontiguousarray(part)}
    children = (_flatten(getattr(part, field.name), f"{path}.{field.name}") for field in fields(part))
    return {key: array for child in children for key, array in child.items()}


def _rebuild(kind: Any, arrays: Mapping[str, np.ndarray], path: str) -> Any:
    if kind is np.ndarray:
        return arrays[path]
    return kind(**{name: _rebuild(t, arrays, f"{path}.{name}") for name, t in get_type_hints(kind).items()})


def _encode(texts: Sequence[str]) -> np.ndarray:
    return np.array(bytearray(json.dumps(list(texts)).encode()), dtype=np.uint8)


def _decode(array: np.ndarray) -> tuple[str, ...]:
    return tuple(json.loads(array.tobytes()))
