"""The operating plans of a counts table."""

from collections.abc import Iterator

import msgspec
import pandas as pd

from models.calendar import DayType
from models.network.network import Network
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import listed, say, sentences, term
from streams.core.local_time import LocalTime, calendar_of, calendar_warnings
from streams.domain.history.tables import DayTable
from streams.ingest.count_tables import CountTable
from streams.ingest.network.reading import load_network
from streams.metro.periods.lines import Lines, OdDays
from streams.metro.periods.planner import Planner, like_days
from streams.offline.analysis.caveats import check_stations, network_caveats, shift_caveats

FIRST_COLUMNS = ["day_type", "start", "end", "level", "headway_s"]


class PeriodStudy:
    """Fits operating periods and headways to a counts table, for each day type and line."""

    def __init__(self, counts: CountTable, od: CountTable | None, settings: Settings) -> None:
        time, calendar = LocalTime(settings.time), calendar_of(settings.time)
        table, trips = DayTable.of(counts, time), DayTable.of(od, time) if od else None
        self.network = network = _network(settings, counts, od)

        def od_days(day_type: DayType) -> OdDays:
            for day in trips.rows_by_day if trips else ():
                if trips and calendar.day_type(day) == day_type:
                    yield day, trips.od_day(day)

        days = dict(table.flow_days())
        dates = like_days(days, calendar)
        planner = (
            Planner(settings, Lines(settings, counts.names, network), days, dates, od_days) if dates else None
        )
        self.fitted = planner.fit() if planner else []
        if not planner or not self.fitted:
            raise UserError(
                "The table has no entries in the service hours. Check its entries, and the hours."
            )
        self.plans, self.last_day = [one.plan for one in self.fitted], max(days)
        self.about = say(
            "From {n}-minute counts, {first} to {last}.", n=table.interval, first=min(days), last=max(days)
        )

        used = {day for like in dates.values() for day in like}
        odd = {day for one in self.fitted for day in one.odd_days}
        self.caveats = [
            say(text, days=listed(map(str, sorted(some))))
            for text, some in (
                ("Left out as unlike their like days: {days}.", odd),
                ("Left out as incomplete or empty: {days}.", days.keys() - used),
            )
            if some
        ]
        self.caveats += shift_caveats(planner.since)
        self.caveats += self._headway_caveats(settings, network is not None)
        if network:
            self.caveats += network_caveats(network, counts.names)
            if uncounted := len(set(range(len(network.stations))) - set(network.numbers_of(counts.names))):
                self.caveats.append(
                    say(
                        "The counts lack {n} of the network's {stations} stations, so flows are too low.",
                        n=uncounted,
                        stations=len(network.stations),
                    )
                )
        self.caveats += calendar_warnings(settings.time, max(days))

    def rows(self) -> pd.DataFrame:
        """One for each period, the whole network's first. The columns after the fifth need a network."""
        has_lines = any(plan.scope == "line" for plan in self.plans)
        rows = pd.DataFrame(
            {"day_type": plan.day_type}
            | dict.fromkeys(FIRST_COLUMNS[1:])
            | ({"scope": plan.scope, "subject": plan.subject} if has_lines else {})
            | msgspec.structs.asdict(period)
            | {"basis": plan.basis}
            for plan in self.plans
            for period in plan.periods
        )
        return rows.dropna(axis=1, how="all") if rows["peak_section"].notna().any() else rows[FIRST_COLUMNS]

    def _headway_caveats(self, settings: Settings, has_network: bool) -> Iterator[str]:
        rule, plans = settings.headways, self.plans
        if relative := list(dict.fromkeys(plan.subject for plan in plans if plan.basis == "relative")):
            lines = [subject for subject in relative if subject != "network"]
            yield sentences(
                say("Headways for {lines} are relative.", lines=listed(lines))
                if lines and any(plan.basis != "relative" for plan in plans)
                else say("Headways are relative."),
                say(
                    "The busiest level gets the minimum, {n} s, and the others the headway that fills trains as much.",
                    n=rule.min_s,
                ),
                say("To size them to a load factor, give a train's --capacity.")
                if has_network
                else say("To size them to a load factor, give a --network and a train's --capacity."),
            )
        if balanced := dict.fromkeys(one.plan.day_type for one in self.fitted if one.trips == "balanced"):
            yield say(
                "{day_types}: no trips are known, so section flows are rough estimates, from an OD matrix balanced "
                "to the counts. Give an --od table for better ones.",
                day_types=listed(map(term, balanced)),
            )
        at_the_limit = [
            (period.load_factor, plan, period)
            for plan in plans
            for period in plan.periods
            if period.load_factor and period.load_factor > rule.target_load_factor + 0.005
        ]
        if at_the_limit:
            load, plan, period = max(at_the_limit, key=lambda found: found[0])
            yield say(
                "Even at the minimum headway, trains are fuller than the target of {target}: at worst {load} on "
                "{section} ({day_type}, {start}-{end}).",
                target=rule.target_load_factor,
                load=load,
                section=period.peak_section,
                day_type=term(plan.day_type),
                start=period.start,
                end=period.end,
            )


def _network(settings: Settings, counts: CountTable, od: CountTable | None) -> Network | None:
    network = load_network(settings)
    if od and not network:
        raise UserError("An od table needs a network to find sections on. Add --network, or leave --od out.")
    for table in (counts, od):
        if network and table:
            check_stations(network, table)
    return network
