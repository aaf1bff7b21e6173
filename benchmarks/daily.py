"""Daily forecasts beside their peers: python -m benchmarks.daily [DATA]. SARIMA needs statsmodels.

Models are fitted before the last 120 days of each real series, and the defaults were chosen outside those days. Zero
and missing days are not scored. No origin lies before the last training day, so longer steps score fewer days. West
Kowloon has the calendars of Hong Kong and the mainland.
"""

import argparse
import time
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.statespace.sarimax import SARIMAX  # type: ignore

from benchmarks.daily_series import COUNTRIES, read, simulate
from models.calendar import Calendar
from models.daily.backtest import DailyBacktest, backtest
from models.daily.calendar_mlp import CalendarMlp
from models.daily.history import DailySeries
from models.daily.model import DailyModel
from models.daily.training import train, training_window

TEST_DAYS = 120
STEPS = (1, 7, 30, 60)
BAND_SPANS = 3  # of each data set: about a year
RUNS = [("west-kowloon", ["HK", "CN"]), ("west-kowloon", ["HK"]), ("beijing-metro", ["CN"])]


def day_flags(history: DailySeries) -> np.ndarray:
    """[day, flag] for the peers: holiday, one on a weekday, eve, morrow and make-up workday, by country."""
    dates = [history.date_of(day) for day in range(-1, history.days + 1)]
    flags = []
    for calendar in (history.calendar, *history.calendar.abroad):
        holiday = np.array([calendar.day_type(day) == "holiday" for day in dates])
        off = holiday[1:-1] & np.array([day.weekday() < 5 for day in dates[1:-1]])
        make_up = np.array([calendar.is_make_up_workday(day) for day in dates[1:-1]])
        flags += [holiday[1:-1], off, holiday[2:] & ~holiday[1:-1], holiday[:-2] & ~holiday[1:-1], make_up]
    return np.column_stack([flag for flag in flags if flag.any()]).astype(float)


def sarima(logs: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """SARIMA(1,1,1)(0,1,1) with a period of 7, and the flags as regressors."""
    orders = {"order": (1, 1, 1), "seasonal_order": (0, 1, 1, 7)}
    fitted = SARIMAX(logs[:-TEST_DAYS], flags[:-TEST_DAYS], **orders).fit(disp=False)
    return SARIMAX(logs, flags, **orders).filter(fitted.params).fittedvalues[-TEST_DAYS:]


def lstm(logs: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """32 units over 28 days of flow, each with the next day's flags. The epoch is chosen on 120 days."""
    torch.manual_seed(0)
    windows = sliding_window_view(pd.Series(logs).ffill().to_numpy()[:-1], 28)
    level = windows.mean(axis=1, keepdims=True)
    flagged = np.dstack([4 * (windows - level), sliding_window_view(flags[1:], 28, axis=0).swapaxes(1, 2)])
    inputs, targets = torch.tensor(flagged).float(), torch.tensor(logs[28:, None] - level).float()
    known = torch.nonzero((inputs.sum(dim=(1, 2)) + targets[:, 0])[:-TEST_DAYS].isfinite())[:, 0]
    fitting, validation = known[:-TEST_DAYS], known[-TEST_DAYS:]
    cell, head = torch.nn.LSTM(inputs.shape[2], 32, batch_first=True), torch.nn.Linear(32, 1)
    optimiser = torch.optim.Adam([*cell.parameters(), *head.parameters()], 5e-3)

    def predict(rows: torch.Tensor | slice) -> torch.Tensor:
        return head(cell(inputs[rows])[0][:, -1])

    epochs = []
    for _ in range(80):
        for batch in fitting[torch.randperm(len(fitting))].split(32):
            optimiser.zero_grad()
            (predict(batch) - targets[batch]).abs().mean().backward()
            optimiser.step()
        with torch.no_grad():
            error = float((predict(validation) - targets[validation]).abs().mean())
            epochs.append((error, predict(slice(-TEST_DAYS, None)).numpy()))
    return (min(epochs, key=lambda epoch: epoch[0])[1] + level[-TEST_DAYS:])[:, 0]


def without_network(model: DailyModel) -> DailyModel:
    assert isinstance(model.forecaster, CalendarMlp)
    network = model.forecaster.network
    silent = replace(network, output_weights=0 * network.output_weights, output_bias=0 * network.output_bias)
    process = replace(model.forecaster, network=silent, habits=0 * model.forecaster.habits)
    return replace(model, forecaster=process)


def compare(history: DailySeries, test_from: date, seed: int) -> dict[str, DailyBacktest]:
    past = history.before(test_from)
    started = time.process_time()
    model = train(past, seed=seed)
    print(
        f"\n{'+'.join(history.calendar.countries)}: trained in {time.process_time() - started:.0f} s of CPU"
    )
    models = {
        "default": model,
        "the process alone": without_network(model),
        "published MLP": train(past, "published", seed=seed),
    }
    results = {name: backtest(model, history, test_from, STEPS) for name, model in models.items()}

    def one_day_ahead(forecasts: np.ndarray) -> DailyBacktest:
        return replace(results["default"], steps=(1,), quantiles=np.tile(forecasts[..., None, None], 3))

    window = history.since(training_window(past).first_day)
    logs, flags = np.log(np.where(window.values > 0, window.values, np.nan)), day_flags(window)
    for name, peer in (("SARIMA with holiday flags", sarima), ("LSTM with holiday flags", lstm)):
        results[name] = one_day_ahead(np.exp([peer(row, flags) for row in logs]))
    return results | {"same day last week": one_day_ahead(results["default"].baseline[..., 0])}


def report(results: dict[str, DailyBacktest], series: int, name: str) -> None:
    holidays = results["default"].scores(1, series, "holidays").days
    print(f"\n{name:28}  MAPE  SMAPE  MAPE on {holidays} holidays, on other days")
    for method, result in results.items():
        whole, holiday, other = (result.scores(1, series, days) for days in ("all", "holidays", "others"))
        print(f"{method:28}{whole.mape:6.2f} {whole.smape:6.2f} {holiday.mape:6.2f} {other.mape:6.2f}")
    for step in STEPS:
        ours, published = (results[method].scores(step, series) for method in ("default", "published MLP"))
        print(
            f"  {step:2} ahead, {ours.days:3} days: MAPE {ours.mape:5.2f}, band {ours.coverage:3.0f} %;"
            f" published {published.mape:5.2f}; latest same weekday {ours.baseline_mape:5.2f}"
        )


def bands(data: Path, seed: int) -> None:
    """One span says little of a band weeks ahead, whose misses come in runs. The last of each is the test span."""
    print(f"Days inside the band, in %, at {STEPS} days ahead")
    rows = []
    for file in COUNTRIES:
        history = read(data, file)
        for span in range(BAND_SPANS):
            start = history.date_of(history.days - TEST_DAYS)
            result = backtest(train(history.before(start), seed=seed), history, start, STEPS)
            rows += [
                {"span": f"{file} from {start}", "earlier": span > 0, "step": step, "on": days}
                | asdict(result.scores(step, days=days))
                for step in STEPS
                for days in ("all", "holidays")
            ]
            history = history.before(start)
    scores = pd.DataFrame(rows).assign(held=lambda all_: all_["coverage"] * all_["days"])
    print(scores.query("on == 'all'").pivot(index="span", columns="step", values="coverage").round())
    for by in (["earlier", "on"], ["on"]):
        sums = scores.groupby([*by, "step"])[["held", "days"]].sum()
        print((sums["held"] / sums["days"]).unstack().round(), sums["days"].unstack(), sep="\n")


def simulated(seed: int) -> None:
    history = simulate(series=10, days=485)
    test_from = history.date_of(365)
    print("\nSimulated, 10 series: MAPE (band) at 1, 7, 14 and 30 days")
    for name, given in (("with queries", history), ("without", replace(history, queries=None))):
        result = backtest(train(given.before(test_from), seed=seed), given, test_from, (1, 7, 14, 30))
        print(
            f"{name:14}", *(f"{s.mape:5.2f} ({s.coverage:.0f} %)" for s in map(result.scores, result.steps))
        )

    history = simulate(series=500, days=365)
    started = time.process_time()
    model = train(history, seed=seed)
    trained = time.process_time()
    model.forecast(history, 60)
    finished = time.process_time()
    print(f"500 series of a year: train {trained - started:.0f} s, forecast {finished - trained:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--validate", action="store_true", help="drop the test days, and score the 120 before"
    )
    parser.add_argument("--bands", action="store_true", help="only the bands, on the test days and before")
    arguments = parser.parse_args()
    if arguments.bands:
        bands(arguments.data, arguments.seed)
        return
    for file, countries in RUNS:
        history = replace(read(arguments.data, file), calendar=Calendar(countries))
        if arguments.validate:
            history = history.before(history.date_of(history.days - TEST_DAYS))
        results = compare(history, history.date_of(history.days - TEST_DAYS), arguments.seed)
        for series, name in enumerate(history.names):
            report(results, series, name)
    if not arguments.validate:
        simulated(arguments.seed)


if __name__ == "__main__":
    main()
