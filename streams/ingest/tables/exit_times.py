"""An od table by time of exit: noticing one, and moving its trips to their time of entry."""

import numpy as np
import pandas as pd
import scipy

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, LocalTime

OFF_TRAIN_MINUTES = 10  # walking between gates and platforms, waiting and changing
MIN_EXIT_LAG_MINUTES = 10  # by entry the lag is about 0, and few metros' journeys are shorter than this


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


def moved_to_entry(rows: pd.DataFrame, journeys: np.ndarray, time: LocalTime) -> pd.DataFrame:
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


def lag_minutes(trips: pd.Series, entries: pd.Series, time: LocalTime) -> float:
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
