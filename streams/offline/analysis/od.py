"""The OD model on an od table: how it would have done."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from models.flow.backtest import backtest
from models.flow.history import PastDays
from models.flow.model import FlowModel
from models.od.backtest import UNFINISHED_MINUTES, OdTable, forecast_day, without_unlikely
from models.od.shares import ratio
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import DAY_MINUTES, LocalTime, calendar_of, calendar_warnings
from streams.domain.history.od import MAX_STATIONS
from streams.domain.history.tables import DayTable
from streams.domain.outputs.tables import labelled
from streams.metro.flow.past import flow_history
from streams.offline.analysis.forecasts import (
    check_test_from,
    days_between_refits,
    forecast_result,
)
from streams.offline.analysis.plots import ACTUAL, BASELINE, FORECAST, axis_times, line
from streams.offline.analysis.result import StudyResult

MAX_ROWS, MAX_CELLS_A_DAY = 50_000_000, 96 * MAX_STATIONS**2
FURTHEST_MINUTES = 240
PLOTTED_SLOTS = 1000
LINES = {"Actual": ACTUAL, "Like-day average": BASELINE, "Forecast": FORECAST}


class OdScores:
    """The errors of OD forecasts, summed day by day: a large network's days do not fit in memory together."""

    def __init__(self) -> None:
        self._sums: defaultdict[tuple[int, str], np.ndarray] = defaultdict(lambda: np.zeros(5))

    def add(self, steps: int, method: str, forecast: np.ndarray, actual: np.ndarray) -> None:
        errors = np.abs(forecast - actual)
        totals = [one.sum(dtype=float) for one in (errors**2, errors, forecast, actual)]
        self._sums[steps, method] += [errors.size, *totals]

    def frame(self) -> pd.DataFrame:
        cells, squares, errors, forecast, actual = np.array(list(self._sums.values())).T
        actual[actual == 0] = np.nan
        return pd.DataFrame(list(self._sums), columns=["steps", "method"]).assign(
            rmse=np.sqrt(squares / cells),
            wmape=100 * errors / actual,
            total_error=100 * (forecast / actual - 1),
        )


class OdStudy:
    """Backtests the OD forecast on an od table, beside two baselines. Refuses a table that is too large."""

    def __init__(self, table: DayTable, settings: Settings, test_from: date, steps: Sequence[int]) -> None:
        self._table, self._settings, self._steps = table, settings, steps
        self._names, self._time = table.source.names, LocalTime(settings.time)
        days = sorted(table.rows_by_day)
        check_test_from(test_from, days[0], days[-1])
        self.slots = {day: self._slots_of(day) for day in days if day >= test_from}
        self._check_size()
        matrices = {day: self._matrix(rows) for day, rows in table.rows_by_day.items()}
        self.trips = OdTable(matrices, calendar_of(settings.time), len(self._names), table.interval)

    def means(self, on_day: Callable[[int], None]) -> Iterator[tuple[date, np.ndarray]]:
        """Each test day's expected trips, as [steps, slot, origin, destination]."""
        entries = self._entries(on_day)
        for n, (day, slots) in enumerate(self.slots.items()):
            yield day, forecast_day(self.trips, day, slots, self._steps, entries[:, n][:, slots])
            on_day(1)

    def backtest(self, on_day: Callable[[int], None]) -> StudyResult:
        scores, tables, stations = OdScores(), [], len(self._names)
        busiest = np.argsort(-sum(self.trips.days[day].sum(0) for day in self.slots), kind="stable")
        shown = np.divmod(np.unique(busiest[[0, len(busiest) // 100, len(busiest) // 10]]), stations)
        times, curves = list[str](), []
        for day, means in self.means(on_day):
            slots = self.slots[day]
            minutes = self._time.minutes_of(day)[slots * self._table.interval]
            actual, average = self.trips.trips(day, slots), self.trips.like_day_average(day, slots)
            forecasts = without_unlikely(means)
            for ahead, forecast in zip(self._steps, forecasts, strict=True):
                latest = np.ones((len(slots), stations), np.float32)
                latest[ahead:] = ratio(actual.sum(2), average.sum(2), 1)[:-ahead]
                scores.add(ahead, "forecast", forecast, actual)
                scores.add(ahead, "like-day average", average, actual)
                scaled = average * latest[..., None]
                scores.add(ahead, "like-day average x origin's last ratio", scaled, actual)
                tables.append(self._rows(minutes, ahead, forecast))
            times += axis_times(self._time, minutes)
            curves.append([one[:, *shown] for one in (actual, average, forecasts[0])])

        by_pair = np.concatenate(curves, 1)[:, -PLOTTED_SLOTS:].transpose(2, 0, 1)
        times = times[-PLOTTED_SLOTS:]
        plots = {
            f"{self._names[origin]} → {self._names[to]}": [
                line(say(name), times, trips, LINES[name]) for name, trips in zip(LINES, of_pair, strict=True)
            ]
            for origin, to, of_pair in zip(*shown, by_pair, strict=True)
        }
        about = say(
            "From {first}, in slots of {minutes} minutes, over all {pairs:,} pairs. "
            "Of the last {unfinished} minutes' trips, a forecast knows only each origin's total. "
            "Steps ahead in the plots: {steps}.",
            first=min(self.slots),
            minutes=self._table.interval,
            pairs=stations**2,
            unfinished=UNFINISHED_MINUTES,
            steps=self._steps[0],
        )
        blanks = int(np.isnan(self._table.source.values).sum())
        caveats = [say("Rows with no number of trips were taken as 0: {n:,}.", n=blanks)] if blanks else []
        caveats += calendar_warnings(self._settings.time, max(self.slots))
        table = pa.concat_tables(tables)
        title = say("Scores: RMSE in trips, WMAPE and total error in per cent")
        return forecast_result(
            say("OD backtest"), about, table, caveats, plots, say("Trips per slot"), scores.frame(), title
        )

    def _entries(self, on_day: Callable[[int], None]) -> np.ndarray:
        """The flow model's forecast of each origin's total, as [steps, test day, slot, origin]."""
        from models.flow.training import train

        days, interval = dict(self._table.flow_days()), self._table.interval
        for day, slots in self.slots.items():  # telling a silent station from an empty one takes hindsight
            days[day][slots, :, 0] = self.trips.trips(day, slots).sum(2)
        is_due = iter(np.arange(len(self.slots)) % days_between_refits(len(self.slots)) == 0)

        def refit(past: PastDays, serving: FlowModel | None) -> FlowModel | None:
            on_day(1)
            return train(past, serving) if next(is_due) else serving

        history = flow_history(days, self._names, self._settings, interval, interval)
        return backtest(history, min(self.slots), self._steps, refit).p50[..., 0]

    def _slots_of(self, day: date) -> np.ndarray:
        """From the day's first row to its last, less any that the clocks skip."""
        listed = self._table.slots[self._table.rows_by_day[day]] // self._table.interval
        slots = np.arange(listed.min(), listed.max() + 1)
        return slots[self._time.counted_minutes(day)[slots * self._table.interval] >= 0]

    def _check_size(self) -> None:
        stations, interval = len(self._names), self._table.interval
        if stations > MAX_STATIONS:
            raise UserError(f"The table has {stations:,} stations. Keep the {MAX_STATIONS} busiest at most.")
        if stations**2 * DAY_MINUTES // interval > MAX_CELLS_A_DAY:
            raise UserError(f"{interval}-minute slots are too many for {stations} stations. Sum them to 15.")
        if max(self._steps) * interval > FURTHEST_MINUTES:
            raise UserError(
                f"OD is forecast {FURTHEST_MINUTES} minutes ahead at most. Ask for fewer --steps."
            )
        if (rows := sum(map(len, self.slots.values())) * len(self._steps) * stations**2) > MAX_ROWS:
            raise UserError(
                f"That would be {rows:,} forecasts, and {MAX_ROWS:,} is the most. "
                "Choose a later --test-from, or fewer --steps."
            )

    def _matrix(self, rows: np.ndarray) -> csr_array:
        source, stations, interval = self._table.source, len(self._names), self._table.interval
        cells = (self._table.slots[rows] // interval, source.keys[rows, 0] * stations + source.keys[rows, 1])
        trips = np.nan_to_num(source.values[rows, 0]).astype(np.float32)
        matrix = csr_array((trips, cells), (DAY_MINUTES // interval, stations**2))
        matrix.eliminate_zeros()
        return matrix

    def _rows(self, minutes: np.ndarray, ahead: int, forecast: np.ndarray) -> pa.Table:
        slot, origin, destination = np.indices(forecast.shape, np.int32).reshape(3, -1)
        return pa.table(
            {
                "time": labelled(minutes[slot], self._time.plain),
                "origin": labelled(origin, self._names.__getitem__),
                "destination": labelled(destination, self._names.__getitem__),
                "steps": np.full(len(slot), ahead, np.int16),
                "forecast": forecast.ravel().astype(float).round(3),
            }
        )
