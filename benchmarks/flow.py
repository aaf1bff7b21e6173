"""Accuracy, calibration and speed of the station flow forecasts: `python -m benchmarks.flow [DATA]`.

A forecast sees only the slots before its origin. Profiles take in each test day once it is over. "Refitted nightly"
also trains on it then, and "trained once" keeps the weights from before the span. An actual on a band's end counts as
inside.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from models.calendar import Calendar
from models.flow.backtest import FlowBacktest, backtest, coverage, held_out_error, wmape
from models.flow.forecaster import Forecaster
from models.flow.groups import Groups
from models.flow.history import PastDays
from models.flow.model import FlowModel
from models.flow.series import DAY_MINUTES, Floats
from models.flow.training import train

STEPS = (1, 3, 6)
ENTRIES, EXITS = 0, 1
Result = TypeVar("Result")


@dataclass(frozen=True)
class City:
    country: str
    slot_minutes: int
    validate_from: date
    test_from: date
    lightgbm: tuple[float, ...] = ()


CITIES = {
    "hangzhou": City("CN", 10, date(2019, 1, 15), date(2019, 1, 21), (9.58, 9.96, 10.31)),
    "beijing": City("CN", 10, date(2016, 3, 22), date(2016, 3, 28), (7.98, 8.20, 8.38)),
    "bengaluru": City("IN", 60, date(2025, 9, 10), date(2025, 9, 22)),
}


def read_history(path: Path, city: City) -> PastDays:
    table = pd.read_parquet(path)
    clock = table.time - pd.Timedelta(hours=3)
    day, dates = pd.factorize(clock.dt.date, sort=True)
    station, names = pd.factorize(table.station, sort=True)
    slot = (clock.dt.hour * 60 + clock.dt.minute) // city.slot_minutes
    flow = np.full((len(dates), DAY_MINUTES // city.slot_minutes, len(names), 2), np.nan, np.float32)
    flow[day, slot, station] = table.reindex(columns=["entries", "exits"])
    return PastDays(
        dict(zip(dates, flow, strict=True)), Calendar(city.country), len(names), city.slot_minutes
    )


def show(label: str, figures: list[float], digits: int = 2) -> None:
    print(f"  {label:<58}" + " / ".join(f"{figure:.{digits}f}" for figure in figures), flush=True)


def errors(run: FlowBacktest, measure: int) -> list[float]:
    return [wmape(p50[..., measure], run.actual[..., measure]) for p50 in run.p50]


def with_model(model: FlowModel | None, history: PastDays, start: date) -> FlowBacktest:
    return backtest(history, start, STEPS, lambda *_: model)


def report_city(name: str, history: PastDays, start: date) -> None:
    print(f"{name}, {start} to {max(history.days)}; % at {STEPS} steps")
    model = train(history.before(start))
    runs = {
        "no model": with_model(None, history, start),
        "trained once": with_model(model, history, start),
        "refitted nightly": backtest(
            history, start, STEPS, lambda past, old: train(past, old) if old else model
        ),
    }
    once = runs["trained once"]
    for measure, label in enumerate(("entries", "exits")):
        actual = once.actual[..., measure]
        if np.isnan(actual).all():
            continue
        show(f"{label} WMAPE, like-day average", [wmape(once.like_day_average[..., measure], actual)])
        for kind, run in runs.items():
            show(f"{label} WMAPE, {kind}", errors(run, measure))
        for kind in ("trained once", "refitted nightly"):
            report_bands(f"{label} in band, {kind}", runs[kind], measure)
    if name == "beijing":
        exits = {day: flow * np.array([np.nan, 1], np.float32) for day, flow in history.days.items()}
        alone = replace(history, days=exits)
        blind = with_model(train(alone.before(start)), alone, start)
        show("exits WMAPE, trained once, without any entries", errors(blind, EXITS))
    report_groups(model, history, start)


def report_bands(label: str, run: FlowBacktest, measure: int) -> None:
    """By thirds of stations, over all slots, and over those in which somebody used the network."""
    actual, p10, p90 = run.actual[..., measure], run.p10[..., measure], run.p90[..., measure]
    while_open = np.where(np.nansum(actual, axis=2, keepdims=True) > actual.shape[2], actual, np.nan)
    thirds = np.array_split(np.argsort(np.nansum(actual, axis=(0, 1))), 3)
    for size, third in zip(("quiet", "middling", "busy"), thirds, strict=True):
        for hours, scored in (("all slots", actual), ("open", while_open)):
            held = [
                coverage(*(part[..., third] for part in (*band, scored)))
                for band in zip(p10, p90, strict=True)
            ]
            show(f"{label}, {size}, {hours}", held, 1)


def report_groups(model: FlowModel | None, history: PastDays, start: date) -> None:
    """The data names no lines, so runs of 20 consecutive stations stand in for them."""
    stations = np.arange(history.stations)
    weights = np.vstack([np.ones(len(stations)), stations // 20 == np.arange(len(stations) // 20)[:, None]])
    rows = []
    for day in (day for day in history.days if day >= start):
        forecaster, flow = Forecaster(model, history, day), history.days[day]
        groups, leads = Groups(forecaster, weights), np.array(STEPS) - 1
        for origin in range(history.slots - max(STEPS) + 1):
            lines = groups.combine(forecaster.forecast(flow[:origin], max(STEPS)))
            rows.append((lines.p10[leads], lines.p90[leads], weights @ flow[origin + leads]))
    by_lead = np.array(rows).transpose(2, 1, 0, 3, 4)
    by_lead[:, 2][by_lead[:, 2] == 0] = np.nan
    for label, some in (("network", slice(1)), ("groups of 20 stations", slice(1, None))):
        show(f"{label} in band, trained once, open", [coverage(*lead[:, :, some]) for lead in by_lead], 1)


def report_new_line(history: PastDays) -> None:
    opening, after_gap = date(2025, 8, 11), date(2025, 9, 1)
    run = with_model(train(history.before(opening)), history.before(after_gap + timedelta(days=1)), opening)
    new = Forecaster(None, history, opening).forecast(history.days[opening][:0], 1).warming_up
    print(f"bengaluru, trained before a line of {new.sum()} stations opens; entries WMAPE")
    for label, day, stations in (
        ("new stations, opening day", 0, new),
        ("new stations, second day", 1, new),
        ("new stations, fourth day", 3, new),
        ("all stations, first day after the 13-day gap", -1, slice(None)),
    ):
        actual = run.actual[day, ..., ENTRIES][:, stations]
        show(label, [wmape(p50[day, ..., ENTRIES][:, stations], actual) for p50 in run.p50])
    show("forecasts that are NaN", [float((np.isnan(run.p10 + run.p90) & ~np.isnan(run.actual)).sum())], 0)


def simulated_minutes(stations: int, days: int) -> PastDays:
    rng, hour = np.random.default_rng(0), 3 + np.arange(DAY_MINUTES) / 60
    curve = (0.3 + np.exp(-((hour - 8) ** 2)) + np.exp(-((hour - 18) ** 2))) * ((hour > 5) & (hour < 24))
    rate = curve[:, None, None] * rng.lognormal(2.5, 0.8, (stations, 2))
    flows = {date(2024, 6, 24) + timedelta(days=n): rng.poisson(rate).astype(np.float32) for n in range(days)}
    return PastDays(flows, Calendar("CN"), stations, slot_minutes=1, step_slots=5)


def timed(label: str, work: Callable[[], Result], repeats: int = 1) -> Result:
    started = time.process_time()
    results = [work() for _ in range(repeats)]
    show(label, [(time.process_time() - started) / repeats], 3)
    return results[-1]


def report_speed() -> None:
    print("simulated minutes; CPU seconds")
    small = timed("train, 40 stations, 14 days", partial(train, simulated_minutes(40, 14)))
    history = simulated_minutes(500, 57)
    today = max(history.days)
    model = timed("refit, 500 stations, 8 weeks", lambda: train(history.before(today), small))
    timed("score a model on one held-out day", lambda: held_out_error(model, history, [today]))
    forecaster = timed("build the day's forecaster", lambda: Forecaster(model, history, today))
    lines: Floats = (np.arange(500) // 25 == np.arange(20)[:, None]).astype(np.float32)
    groups = timed("build its 20 lines", lambda: Groups(forecaster, lines))
    flow = history.days[today]
    timed(
        "two hours from 23:03, with lines", lambda: groups.combine(forecaster.forecast(flow[:1203], 24)), 20
    )
    timed(
        "rest of the day from 05:00, with lines", lambda: groups.combine(forecaster.forecast(flow[:120])), 3
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=[*CITIES, "speed"], default=[*CITIES, "speed"])
    parser.add_argument("--validate", action="store_true", help="score the days before the test span")
    options = parser.parse_args()
    for name, city in CITIES.items():
        if name not in options.only:
            continue
        history = read_history(options.data / name / "counts.parquet", city)
        if options.validate:
            report_city(name, history.before(city.test_from), city.validate_from)
        else:
            report_city(name, history, city.test_from)
            if city.lightgbm:
                show("entries WMAPE, LightGBM (reference, not rerun)", list(city.lightgbm))
        if name == "bengaluru":
            report_new_line(history)
    if "speed" in options.only:
        report_speed()


if __name__ == "__main__":
    main()
