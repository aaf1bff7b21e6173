"""The HTML report of a replay."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from models.occupancy import TRUSTED_PAIRING
from streams.core.language import say, term
from streams.domain.outputs.report import Report
from streams.ingest.outcomes import summarise
from streams.offline.alert_listing import list_alerts

TOP = 15
MAX_ALERTS = 100
MAX_POINTS = 3000
# Cutting a time's text ever shorter gives ever wider bins: the length to keep, and what completes it.
BINS = {
    "People per minute": (16, ""),
    "People per 10 minutes": (15, "0"),
    "People per hour": (13, ":00"),
    "People per day": (10, ""),
}


def write_report(
    path: Path, sources: Sequence[Path], accounts: dict[str, int], tables: dict[str, pa.Table]
) -> None:
    report = Report(say("Replay"), ", ".join(source.name for source in sources))
    report.figures({term(name): n for name, n in summarise(accounts).items()})
    if reasons := [(account.split(":"), n) for account, n in accounts.items() if ":" in account]:
        rows = [(term(outcome), say(reason), n) for (outcome, reason), n in reasons]
        report.table((say("Outcome"), say("Reason"), say("Rows")), rows)
    if len(tables["counts"]):
        _add_flow(report, tables["counts"], tables["od"])

    if len(tables["queries"]):
        _add_queries(report, tables["queries"])

    _add_alerts(report, tables["alerts"])
    report.write(path)


def _add_alerts(report: Report, alerts: pa.Table) -> None:
    report.heading(say("Alerts"))
    if not len(alerts):
        report.note(
            say("None. A day is judged against earlier days like it, from these files or from --history.")
        )
        return
    if len(alerts) > MAX_ALERTS:
        report.note(
            say("The first {n} of {total:,}. All are in alerts.csv.", n=MAX_ALERTS, total=len(alerts))
        )
    list_alerts(report, alerts[:MAX_ALERTS].to_pandas())


def _add_flow(report: Report, counts: pa.Table, od: pa.Table) -> None:
    entries, exits, trips = (
        pc.sum(column).as_py() or 0 for column in (counts["entries"], counts["exits"], od["trips"])
    )
    report.heading(say("Network flow"))
    report.figures(
        {
            say("Entries"): entries,
            say("Exits"): exits,
            say("Trips"): trips,
            say("Exits paired"): f"{trips / max(exits, 1):.1%}",
        }
    )
    if trips < TRUSTED_PAIRING * exits or not exits:
        report.note(
            say("Few taps pair up, as in a fragment of a feed, so the trips say little about demand.")
        )

    for unit in BINS:
        length, suffix = BINS[unit]
        bins = pc.utf8_slice_codeunits(counts["time"].cast(pa.string()), 0, length)
        flow = _totals(counts.append_column("bin", bins), ["bin"], ["entries", "exits"]).sort_by("bin")
        if len(flow) <= MAX_POINTS:
            break
    times = [text + suffix for text in flow["bin"].to_pylist()]
    traces = [
        {"name": term(measure), "x": times, "y": flow[measure].to_pylist(), "mode": "lines"}
        for measure in ("entries", "exits")
    ]
    report.plot(traces, y_title=say(unit))

    report.heading(say("Busiest stations"))
    stations = _totals(counts, ["station"], ["entries", "exits"]).sort_by([("entries", "descending")])
    report.table((say("Station"), say("Entries"), say("Exits")), _rows(stations[:TOP]))
    report.heading(say("Busiest ODs"))
    pairs = _totals(od, ["origin", "destination"], ["trips"]).sort_by([("trips", "descending")])
    report.table((say("Origin"), say("Destination"), say("Trips")), _rows(pairs[:TOP]))


def _add_queries(report: Report, queries: pa.Table) -> None:
    sides = {"clicks": say("People"), "bot_clicks": say("Bots")}
    report.heading(say("Ticket queries"))
    report.figures(
        {
            say("Clicks by {who}", who=who.lower()): pc.sum(queries[side]).as_py()
            for side, who in sides.items()
        }
    )
    by_date = _totals(queries, ["travel_date"], list(sides)).sort_by("travel_date")
    dates = by_date["travel_date"].cast(pa.string()).to_pylist()
    traces = [
        {"name": who, "type": "bar", "x": dates, "y": by_date[side].to_pylist()}
        for side, who in sides.items()
    ]
    report.plot(traces, say("Travel date"), say("Clicks"), barmode="stack")
    report.heading(say("Most queried ODs"))
    pairs = _totals(queries, ["origin", "destination"], list(sides)).sort_by([("clicks", "descending")])
    report.table((say("Origin"), say("Destination"), *sides.values()), _rows(pairs[:TOP]))


def _totals(table: pa.Table, keys: list[str], values: list[str]) -> pa.Table:
    summed = table.group_by(keys).aggregate([(value, "sum") for value in values])
    return summed.select(keys + [f"{value}_sum" for value in values]).rename_columns(keys + values)


def _rows(table: pa.Table) -> list[list[object]]:
    return [list(row.values()) for row in table.to_pylist()]
