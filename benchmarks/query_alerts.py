"""Scores the bot verdicts and the three alerts, end to end. Run as `python -m benchmarks.query_alerts [PART]`.

Simulated queries pass through the service's own decoder, engine, aggregator and daily refits. An alert on a date that
was not made hot counts as false, even if that date ends hot by luck. The documented figures use the default seeds for
`hot`, `--seeds 8404 8405 8406 8407 8408` for `bots`, and `--seeds 8401` for `floods`.
"""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.query_runs import Run, run_parts, show
from benchmarks.railway_truth import hot_dates
from streams.core.config import Settings
from streams.engine.state_store import StateStore
from streams.offline.simulator.railway import Burst, RailwaySimulator
from streams.offline.simulator.railway_line import RELEASE_S, od_index
from streams.railway.changes import CHANGE
from streams.railway.engine import QueryEngine

SEEDS = (8401, 8402, 8403)  # keep these out of development
START, FRIDAY = date(2026, 7, 20), date(2026, 7, 24)
HISTORY_DAYS, LIVE_DAYS, NOTICE_DAYS = 56, 35, 3

FLOOD_BOTS, FLOOD_MINUTES = (20, 60, 200), 40
# By night, by day, at the origin's release time, and across or just before the looks for hot dates.
FLOOD_STARTS = (time(3), time(6, 42), None, time(11, 25), time(20, 7), time(22, 28))
RUSH_CLICKS, RUSH_STARTS = (1000, 3000, 10_000), (time(7, 10), time(14, 33), time(20, 52))


def score_hot(seeds: Sequence[int]) -> None:
    """On the travel dates whose whole presale ran live. Nothing else is planted, so any burst is a false one."""
    scores, first, days = {}, START + timedelta(14), LIVE_DAYS - 14
    for seed in seeds:
        run = Run(railway := RailwaySimulator(seed), START, HISTORY_DAYS)
        for day in range(LIVE_DAYS):
            run.feed(railway.queries(START + timedelta(day)))
        alerts = run.alerts()
        hot = alerts[
            (alerts.kind == "od_hot") & alerts.travel_date.between(first, first + timedelta(days - 1))
        ]
        planted = _planted(railway, first, days)
        right = hot.merge(planted)
        notice = right.groupby(["subject", "travel_date"]).days_left.max()
        scores[seed] = {
            "planted": len(planted),
            "in_time": (notice >= NOTICE_DAYS).sum(),
            "alerts": len(hot),
            "right": len(right),
            "median_notice": notice.median(),
            "days": LIVE_DAYS,
        } | _bursts_in(alerts)
    table = pd.DataFrame(scores).T
    table.loc["all"] = table.drop(columns="median_notice").sum()
    show(
        "Hot dates", table.assign(recall=table.in_time / table.planted, precision=table.right / table.alerts)
    )


def score_bots(seeds: Sequence[int]) -> None:
    days = {seed: _verdicts(RailwaySimulator(seed), START + timedelta(n)) for n, seed in enumerate(seeds)}
    queries = pd.concat(days, names=["seed"]).reset_index("seed")
    for group in (["is_bot"], ["is_bot", "seed"], ["actor"]):
        show("Percent of queries set aside", 100 * queries.groupby(group)[["set_aside"]].mean())
    client = ["is_bot", "actor", "seed", "client"]
    waits = queries[queries.suspected].groupby(client).time.min() - queries.groupby(client).time.min()
    show(
        "Clients, and seconds until taken for bots",
        waits.groupby(client[:2]).agg(["size", "count", "median"]),
    )


def _verdicts(railway: RailwaySimulator, day: date) -> pd.DataFrame:
    """For each query, the engine's verdict at the time, in batches of 30 s, and at the end of the day."""
    run, queries = Run(railway, day, 0), railway.queries(day)
    rows = run.decoded(queries)

    def judged(batches: list[np.ndarray]) -> np.ndarray:
        engine, verdicts = QueryEngine(Settings(), 0, StateStore(), run.registry), []
        for batch in batches:
            (changes,) = engine.count(batch).values()
            verdicts.append(np.frombuffer(changes, CHANGE)["bot_clicks"][-len(batch) :] > 0)
        return np.concatenate(verdicts)

    suspected = judged(np.split(rows, np.flatnonzero(np.diff(rows["time"] // 30)) + 1))
    truth = queries.select(["time", "is_bot", "actor"]).to_pandas()
    return truth.assign(client=rows["key"], suspected=suspected, set_aside=judged([rows]))


def score_floods(seeds: Sequence[int]) -> None:
    """Each on a cold OD of its own, a size a day. One more day passes, for any late `od_hot`."""
    outcomes = []
    for seed in seeds:
        railway, floods = RailwaySimulator(seed), []
        cold = iter(_ods_by_volume(railway))
        for day, bots in enumerate(FLOOD_BOTS):
            for start in FLOOD_STARTS:
                ends = next(cold)
                midnight = datetime.combine(START + timedelta(day), time())
                release = midnight + timedelta(seconds=RELEASE_S[od_index(*ends)])
                at, lead = (datetime.combine(midnight, start), NOTICE_DAYS) if start else (release, 14)
                floods.append(Burst(at, bots, FLOOD_MINUTES, *ends, lead))
        alerts = _run_with(
            railway, {flood: RailwaySimulator(seed + n, 1, flood=flood) for n, flood in enumerate(floods)}
        )
        planted = _planted(railway, START, 20).assign(planted=True)
        alerts = alerts.merge(planted, how="left").query("kind != 'od_hot' or planted.isna()")
        for flood, start in zip(floods, FLOOD_STARTS * len(FLOOD_BOTS), strict=True):
            outcome = {
                kind: _minutes_until(alerts, kind, flood) for kind in ("bot_storm", "od_surge", "od_hot")
            }
            outcomes.append({"bots": flood.size, "start": str(start or "release")} | outcome)
    for group in ("bots", "start"):
        table = pd.DataFrame(outcomes).groupby(group)
        counts = table[["bot_storm", "od_surge", "od_hot"]].count()
        show(
            "Floods that raised each alert", counts.assign(of=table.size(), minutes=table.bot_storm.median())
        )


def score_rushes(seeds: Sequence[int]) -> None:
    """Half an hour's extra clicks by people, on a cold OD, a middling one and one of the busiest."""
    outcomes = []
    for seed in seeds:
        railway, rushes = RailwaySimulator(seed), {}
        ods = _ods_by_volume(railway)
        for n, clicks in enumerate(RUSH_CLICKS):
            chosen = {"cold": ods[n], "middling": ods[len(ods) // 2 + n], "busiest": ods[-1 - n]}
            for (name, ends), start in zip(chosen.items(), RUSH_STARTS[n:] + RUSH_STARTS[:n], strict=True):
                rushes[Burst(datetime.combine(START, start) + timedelta(hours=n), clicks, 30, *ends)] = name
        extra = {rush: RailwaySimulator(seed + n, 1, surge=rush) for n, rush in enumerate(rushes)}
        alerts = _run_with(railway, extra, days_after=0)
        for rush, name in rushes.items():
            outcomes.append(
                {"clicks": rush.size, "od": name, "minutes": _minutes_until(alerts, "od_surge", rush)}
            )
    table = pd.DataFrame(outcomes).groupby(["clicks", "od"]).minutes.agg(["size", "count", "median", "max"])
    show("Rushes, those that raised od_surge, and minutes taken", table)


def score_busy(seeds: Sequence[int]) -> None:
    """A Friday at ten times the volume, with no burst planted."""
    found = {}
    for seed in seeds:
        run = Run(railway := RailwaySimulator(seed, 10_000_000), FRIDAY, 0)
        run.feed(railway.queries(FRIDAY))
        found[seed] = _bursts_in(run.alerts())
    show("False alerts on a busy Friday", pd.DataFrame(found).T)


def _run_with(
    railway: RailwaySimulator, bursts: dict[Burst, RailwaySimulator], days_after: int = 1
) -> pd.DataFrame:
    """Each burst comes from an otherwise empty railway, and has clients of its own."""
    run = Run(railway, START, HISTORY_DAYS)
    for n in range((max(burst.start.date() for burst in bursts) - START).days + 1 + days_after):
        day = START + timedelta(n)
        today = [source.queries(day) for burst, source in bursts.items() if burst.start.date() == day]
        extra = [_renamed(queries, f"burst{number}") for number, queries in enumerate(today)]
        run.feed(pa.concat_tables([railway.queries(day), *extra]))
    return run.alerts()


def _renamed(queries: pa.Table, prefix: str) -> pa.Table:
    for name in ("user", "ip"):
        renamed = pc.replace_substring_regex(queries[name], "^(.+)", prefix + r"-\1")
        queries = queries.set_column(queries.column_names.index(name), name, renamed)
    return queries


def _ods_by_volume(railway: RailwaySimulator) -> list[tuple[str, str]]:
    """Coldest first."""
    week = railway.features(START - timedelta(7), 7).to_pandas()
    return week.groupby(["origin", "destination"]).clicks.sum().sort_values().index.tolist()


def _planted(railway: RailwaySimulator, first: date, days: int) -> pd.DataFrame:
    hot = hot_dates(railway, first, days).to_pandas()
    return pd.DataFrame({"subject": hot.origin + ">" + hot.destination, "travel_date": hot.travel_date})


def _minutes_until(alerts: pd.DataFrame, kind: str, burst: Burst) -> float:
    """NaN if the burst's OD had no such alert from then on."""
    own = alerts[(alerts.kind == kind) & (alerts.subject == f"{burst.origin}>{burst.destination}")]
    return (
        own.raised_at[own.raised_at >= burst.start].min() - pd.Timestamp(burst.start)
    ).total_seconds() / 60


def _bursts_in(alerts: pd.DataFrame) -> dict[str, int]:
    return {kind: int((alerts.kind == kind).sum()) for kind in ("od_surge", "bot_storm")}


def main() -> None:
    parts = {
        "bots": score_bots,
        "hot": score_hot,
        "floods": score_floods,
        "rushes": score_rushes,
        "busy": score_busy,
    }
    run_parts(parts, SEEDS, __doc__)


if __name__ == "__main__":
    main()
