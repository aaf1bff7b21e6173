"""An od table by time of exit: noticing one, and moving its trips to their time of entry."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, LocalTime
from streams.ingest.tables.schema import CountTable

OFF_TRAIN_MINUTES = 10  # walking between gates and platforms, waiting and changing
MIN_EXIT_LAG_MINUTES = 10  # by entry the lag is about 0, and few metros' journeys are shorter than this


def checked_against(od: CountTable, counts: Sequence[CountTable], settings: Settings) -> CountTable:
    """The od table, read as by time of exit if its trips lag the counts' entries and the user has not said which."""
    if settings.od.time_of or not counts:
        return od
    trips, *entries = (
        pd.Series(one.values[:, 0], [one.minutes, pd.Index(one.names)[one.keys[:, 0]]])
        for one in (od, *counts)
    )
    lag = _lag_minutes(trips, pd.concat(entries), LocalTime(settings.time))
    if not lag >= MIN_EXIT_LAG_MINUTES:
        return od
    noticed = (
        f"The od table's trips come {lag:.0f} minutes after the counts' entries, so it is taken to be by time of "
        "exit. If it is by entry, give --od-time entry."
    )
    return by_entry(replace(od, notes=(*od.notes, noticed)), settings)


def by_entry(od: CountTable, settings: Settings) -> CountTable:
    """Of a table by time of exit."""
    rows = pd.DataFrame(od.keys, columns=["origin", "destination"]).assign(minute=od.minutes, trips=od.values)
    journeys = journey_minutes(od.names, settings)
    mean = np.nansum(journeys[tuple(od.keys.T)] * od.values[:, 0]) / max(np.nansum(od.values), 1)
    moved = _moved_to_entry(rows, journeys, LocalTime(settings.time))
    note = f"Trips are moved from their exit to an estimated entry, {mean:.0f} minutes earlier on average."
    keys, trips = moved[["origin", "destination"]].to_numpy(), moved[["trips"]].to_numpy()
    return replace(od, minutes=moved["minute"].to_numpy(), keys=keys, values=trips, notes=(*od.notes, note))


def journey_minutes(names: list[str], settings: Settings) -> np.ndarray:
    """[origin, destination]: from gate to gate along the network, and `od.journey_minutes` where it has no path."""
    from streams.ingest.network.reading import load_network  # slow to import

    minutes = np.full((len(names), len(names)), np.inf)
    if network := load_network(settings):
        run_s = np.zeros((len(network.stations),) * 2)
        run_s[network.start, network.end] = network.seconds
        for ends, seconds in network.walks.items():
            run_s[ends] = seconds
        at = network.numbers_of(names)
        path_s = scipy.sparse.csgraph.shortest_path(run_s)[np.ix_(at, at)]
        minutes = np.where(np.outer(at >= 0, at >= 0), path_s / 60 + OFF_TRAIN_MINUTES, np.inf)
    return np.where(np.isfinite(minutes), minutes, settings.od.journey_minutes)


def _moved_to_entry(rows: pd.DataFrame, journeys: np.ndarray, time: LocalTime) -> pd.DataFrame:
    """Rows of minute, origin, destination and trips, each moved back by its journey.

    A row's trips are shared, whole, between the two intervals that they then overlap. No trip is lost, and none
    leaves its service day.
    """
    keys = ["origin", "destination", "minute"]
    rows = rows.dropna().sort_values(keys)
    minutes, trips = rows["minute"].to_numpy(), rows["trips"].to_numpy()
    interval = int(np.gcd.reduce(np.diff(np.unique(minutes)), initial=DAY_MINUTES))
    steps, share = np.divmod(journeys[rows["origin"], rows["destination"]] / interval, 1)
    earlier = np.minimum(np.diff(np.rint(np.cumsum(trips * share)), prepend=0), trips)
    steps_into_day = time.days_and_slots(minutes)[1] // interval
    moved = [
        rows.assign(minute=minutes - interval * np.minimum(back, steps_into_day).astype(np.int64), trips=some)
        for back, some in ((steps, trips - earlier), (steps + 1, earlier))
    ]
    return pd.concat(moved).query("trips > 0").groupby(keys, as_index=False).sum()


def _lag_minutes(trips: pd.Series, entries: pd.Series, time: LocalTime) -> float:
    """How much later in the day the trips are than the entries, on average. NaN if they share no day.

    Each is people by minute and station. Only the hours and stations of a day that both have are compared.
    """

    def by_hour(people: pd.Series) -> pd.DataFrame:
        minutes, stations = (people.index.get_level_values(level).to_numpy() for level in range(2))
        days, slots = time.days_and_slots(minutes)
        middles = slots + np.gcd.reduce(slots, initial=60) / 2
        sums = pd.DataFrame({"people": people.to_numpy(), "minutes": people.to_numpy() * middles})
        return sums.groupby([days, slots // 60, stations]).sum().query("people > 0")

    both = by_hour(trips).align(by_hour(entries), "inner", axis=0)
    ours, theirs = (one["minutes"].sum() / one["people"].sum() if len(one) else np.nan for one in both)
    return ours - theirs
