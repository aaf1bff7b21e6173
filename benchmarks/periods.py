"""Steadiness of the periods, peak sections without trips, and the watch: `python -m benchmarks.periods [DATA]`.

The ordered partition's charges were chosen on other simulated seeds and on two weeks of each city, which are among
those scored. The gravity model's constant was chosen on Hangzhou before 14 January, and is scored from then on.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import combinations, pairwise
from pathlib import Path
from typing import get_args

import numpy as np
from scipy.ndimage import gaussian_filter1d

from models.periods.off_plan import LINGERING, ceilings, window_sums
from models.periods.typical import typical_day
from streams.catalog.streams import alert_kinds
from streams.core.config import Settings, load_settings
from streams.core.config.periods import Method, Periods
from streams.core.local_time import DAY_MINUTES, LocalTime, calendar_of
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.history.flow import FlowHistory
from streams.domain.history.tables import DayTable, import_days
from streams.domain.refit.refit import refit
from streams.domain.refit.versions import ServingModel
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import COUNTS, OD, read_count_table
from streams.ingest.network.reading import load_network
from streams.metro.periods.changes import changes
from streams.metro.periods.clock import TimetableClock
from streams.metro.periods.cutting import Cut, cut
from streams.metro.periods.lines import Lines
from streams.metro.periods.planner import like_days
from streams.metro.periods.tracker import PeriodTracker
from streams.metro.periods.trainer import PERIODS
from streams.metro.taps.aggregates import TapAggregates
from streams.metro.taps.count_changes import COUNT
from streams.metro.taps.places import MAX_PLACES, place_name
from streams.offline.simulator.city import City
from streams.offline.simulator.trips import city_day

COUNTRIES = {"hangzhou": "CN", "beijing": "CN", "bengaluru": "IN", "nyc": "US"}
CLOCK = TimetableClock(Settings().time)
FUZHOU_EDGES = np.array(
    [CLOCK.slot(at) for at in ("06:30", "07:10", "09:10", "17:20", "18:50", "22:20", "23:00")]
)
FUZHOU_LEVELS = [1, 2, 1, 2, 1, 0]


def fuzhou_day(seed: int) -> np.ndarray:
    """Entries in each minute: the published periods as plateaus of drawn heights, with ramps and noise."""
    rng = np.random.default_rng(seed)
    normal = rng.uniform(0.3, 0.55)
    morning, midday, evening = normal * rng.uniform(0.88, 1.12, 3)
    heights = [morning, 1, midday, rng.uniform(0.8, 1), evening, normal * rng.uniform(0.15, 0.55)]
    shape = gaussian_filter1d(np.repeat(heights, np.diff(FUZHOU_EDGES)), rng.choice([0.01, 3, 6, 10]))
    entries = rng.poisson(shape * rng.choice([60, 200, 600]) * rng.lognormal(0, 0.08, len(shape)))
    return np.pad(entries, (FUZHOU_EDGES[0], DAY_MINUTES - FUZHOU_EDGES[-1])).astype(float)


def has_six_periods(found: Cut | None) -> bool:
    assert found
    edges, levels = found.steps
    return levels.tolist() == FUZHOU_LEVELS and np.abs(edges - FUZHOU_EDGES).max() <= 10


def has_peak_boundaries(found: Cut | None) -> bool:
    assert found
    return np.abs(found.steps[0][:, None] - FUZHOU_EDGES[1:5]).min(0).max() <= 10


def fuzhou(first_seed: int) -> None:
    print(
        "Of 100 simulated days shaped like Fuzhou's: six periods in three levels / the four peak boundaries"
    )
    days = [fuzhou_day(seed) for seed in range(first_seed, first_seed + 100)]
    for rule in (Periods(), Periods(method="published", k=3), Periods(method="published")):
        cuts = [cut(day, None, rule) for day in days]
        found = sum(map(has_six_periods, cuts)), sum(map(has_peak_boundaries, cuts))
        print(f"  {rule.method}, k = {rule.k or 'chosen'}: {found[0]} / {found[1]}")


def read_city(data: Path, city: str) -> tuple[Settings, DayTable]:
    settings = load_settings(None, {"time": {"country": COUNTRIES[city]}})
    counted = read_count_table(data / city / "counts.parquet", [COUNTS], settings)
    return settings, DayTable.of(counted, LocalTime(settings.time))


def weekly_cuts(settings: Settings, table: DayTable, method: Method) -> list[Cut]:
    """Of the network's workdays, in each week that has three or more."""
    days, weeks = dict(table.flow_days()), defaultdict(list)
    for day in like_days(days, calendar_of(settings.time))["workday"]:
        weeks[day.isocalendar()[:2]].append(days[day][..., 0])
    everyone = np.ones((1, len(table.source.names)))
    curves = [
        typical_day(np.stack(week), everyone).entries.sum(1) for week in weeks.values() if len(week) >= 3
    ]
    return [found for curve in curves if (found := cut(curve, None, Periods(method=method)))]


def moved_minutes(one: Cut, other: Cut) -> int:
    """The furthest that any boundary of either lies from one of the other."""
    apart = np.abs(one.steps[0][:, None] - other.steps[0])
    return int(max(apart.min(0).max(), apart.min(1).max()))


def steadiness(data: Path) -> None:
    print("Workdays, each week fitted alone")
    for city in COUNTRIES:
        settings, table = read_city(data, city)
        for method in get_args(Method):
            cuts = weekly_cuts(settings, table, method)
            moves, sizes = (
                [moved_minutes(*two) for two in combinations(cuts, 2)],
                [len(one.steps[1]) for one in cuts],
            )
            print(
                f"  {city}, {method}: {len(cuts)} weeks, {min(sizes)} to {max(sizes)} periods, "
                f"shortest {min(np.diff(one.steps[0]).min() for one in cuts)} min, "
                f"furthest move {max(moves)} min (median pair {np.median(moves):.0f}), "
                f"variance explained {np.mean([one.partition.explained(one.slices.rates) for one in cuts]):.2f}"
            )


def balancing(data: Path, since: date, until: date) -> None:
    print(f"Hangzhou from {since}: each period's peak section flow, against that from the od table")
    settings, table = read_city(data, "hangzhou")
    od = DayTable.of(
        read_count_table(data / "hangzhou" / "od.parquet", [OD], settings), LocalTime(settings.time)
    )
    lines = Lines(settings, table.source.names, load_network(settings, data / "hangzhou" / "links.csv"))
    days = {day: counts for day, counts in table.flow_days() if since <= day < until}
    for day_type, dates in like_days(days, calendar_of(settings.time)).items():
        entries = typical_day(np.stack([days[day][..., 0] for day in dates]), lines.shares).entries
        found = cut(entries.sum(1), None, Periods())
        assert found
        (real,), (balanced,) = (
            lines.on(day_type, entries, 0 * entries, trips, {})[1].values()
            for trips in ([(day, od.od_day(day)) for day in dates], [])
        )
        peaks = [(real.peak(*span), balanced.peak(*span)) for span in pairwise(found.steps[0].tolist())]
        errors = np.array([guess[1] / truth[1] - 1 for truth, guess in peaks])
        print(
            f"  {day_type}: {' '.join(f'{error:+.0%}' for error in errors)}; mean {np.abs(errors).mean():.0%}; "
            f"the same section in {sum(truth[0] == guess[0] for truth, guess in peaks)} of {len(peaks)}"
        )


def episodes(entries: np.ndarray, ceiling: np.ndarray) -> list[int]:
    """The minutes at which a day leaves its plan."""
    excess, starts, is_off = window_sums(entries) / ceiling, [], False
    for minute, ratio in enumerate(excess.tolist()):
        starts += [minute] * (ratio > 1 and not is_off)
        is_off = ratio > (LINGERING if is_off else 1)
    return starts


def real_refits(data: Path) -> None:
    print("Real days in turn, with a refit each night; minutes are dealt out from the tables' intervals")
    for city in ("hangzhou", "beijing", "bengaluru"):
        settings, table = read_city(data, city)
        state, calendar = StateStore(), calendar_of(settings.time)
        serving, stored = ServingModel(state, PERIODS), FlowHistory(state, settings.retention)
        watched, flagged, moved, spent_s = 0, [], 0, []
        for day in import_days(table, state, settings):
            old = {plan.day_type: plan for plan in model.about.plans} if (model := serving.model()) else {}
            if model and calendar.day_type(day) in old:
                row = list(old).index(calendar.day_type(day))
                entries = np.nansum(stored.read(day, model.about.stations)[..., 0], 1)
                watched += bool(np.isfinite(model.ceilings[row]).any())
                if starts := episodes(entries, model.ceilings[row]):
                    flagged.append(f"{day:%a %m-%d} {CLOCK.text(starts[0])}")
            started_s = time.process_time()
            refit(PERIODS, settings, state)
            spent_s.append(time.process_time() - started_s)
            plans = model.about.plans if (model := serving.model()) else []
            new = [
                plan for plan in plans if plan.day_type == "workday" and plan.days > 3 and "workday" in old
            ]
            moved += any("became" not in change for plan in new for change in changes(old["workday"], plan))
        print(
            f"  {city}: {len(spent_s)} refits, the longest {max(spent_s):.1f} CPU s, {moved} moved a workday boundary; "
            f"{len(flagged)} of {watched} watched days off plan: {', '.join(flagged)}"
        )


def simulated_workdays(seed: int, count: int) -> Iterator[np.ndarray]:
    """Entries as [minute, the network and then each line]."""
    city = City(40, seed)
    line = np.unique(city.line_of, return_inverse=True)[1]
    for n in range(count):
        trips = city_day(city, date(2025, 3, 3) + timedelta(n), "workday", -CLOCK.day_starts * 60, 100_000)
        entries = np.zeros((DAY_MINUTES, line.max() + 1))
        np.add.at(entries, (trips.columns[3] // 60, line[trips.columns[1]]), 1)
        yield np.column_stack([entries.sum(1), entries])


def simulated_watch(seed: int) -> None:
    days = np.array(list(simulated_workdays(seed, 110)))
    false_alarms, leads, lags = np.zeros(100, bool), [], []
    for curves in days.transpose(2, 0, 1):
        found = cut(curves[:10].mean(0), None, Periods())
        assert found
        (edges, levels), ceiling = found.steps, ceilings(curves[:10], *found.steps)
        false_alarms |= [bool(episodes(day, ceiling)) for day in curves[10:]]
        begins, ends = edges[:-1][levels == levels.max()][0], edges[1:][levels == levels.max()][-1]
        for day in curves[10:]:
            early, long = (episodes(np.maximum(day, np.roll(day, shift)), ceiling) for shift in (-30, 30))
            leads.append(next((begins - at - 1 for at in early if begins - 60 <= at < begins), np.nan))
            lags.append(next((at + 1 - ends for at in long if ends <= at < ends + 60), np.nan))
    print(
        f"Simulated workdays, the network and {days.shape[2] - 1} lines: {false_alarms.sum()} of 100 off plan"
    )
    for name, minutes, side in (
        ("early", leads, "before its planned start"),
        ("long", lags, "after its planned end"),
    ):
        share = np.isfinite(minutes).mean()
        print(
            f"  A peak 30 minutes {name}: {share:.0%} flagged, a median {np.nanmedian(minutes):.0f} min {side}"
        )


def speed() -> None:
    """With 500 stations on the feed's own lines, and ten days of history."""
    city, settings, state, rng = City(500), Settings(), StateStore(), np.random.default_rng(0)
    registry = NameRegistry(MAX_PLACES)
    registry.numbers(list(map(place_name, city.stations, city.line_of)))
    aggregates, rates = TapAggregates(settings, state, registry), fuzhou_day(1)[:, None] * np.full(500, 0.02)
    watch = PeriodTracker(
        settings, state, aggregates, AlertTracker("taps", alert_kinds().values(), state, aggregates.time)
    )
    *past, today = (day for n in range(15) if (day := date(2025, 3, 3) + timedelta(n)).weekday() < 5)
    for day in past:
        counts = rng.poisson(rates[..., None], (*rates.shape, 2)).astype(np.float32)
        FlowHistory(state, settings.retention).write(day, city.stations, counts)
    first, taps = int(aggregates.time.minutes_of(today)[0]), rng.poisson(rates)
    minute, place = np.repeat(np.nonzero(taps), taps[taps > 0], 1)
    rows = np.zeros(len(minute), COUNT)
    rows["minute"], rows["place"], rows["taps"] = first + minute, place, 1
    aggregates.apply([{"counts": rows.tobytes(), "trips": b""}])
    watch.advance(first, 0)

    marks_s = [time.process_time()]
    refit(PERIODS, settings, state)
    for closings in ([], range(1, 601), [1200]):
        for slot in closings:
            watch.advance(first + slot, 0)
        marks_s.append(time.process_time())
    refit_s, singly_s, at_once_s = np.diff(marks_s)
    print(
        f"500 stations on {len(city.lines)} lines, CPU time: a refit {refit_s:.1f} s, "
        f"a minute {singly_s / 0.6:.2f} ms, 600 minutes at once {at_once_s * 1000:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    data = parser.parse_args().data
    fuzhou(first_seed=10_000)
    simulated_watch(seed=100)
    speed()
    if data:
        steadiness(data)
        balancing(data, date(2019, 1, 14), date.max)
        real_refits(data)


if __name__ == "__main__":
    main()
