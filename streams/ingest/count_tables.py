"""Tables of counts, such as taps by station or trips by OD. A row that may be wrong refuses the whole table."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.core.config.base import Mapping, as_tuple
from streams.core.errors import UserError
from streams.core.local_time import DAY_S, LocalTime, date_of
from streams.ingest.files import InputFile, read_file_if_it_fits
from streams.ingest.headers import matching_layout
from streams.ingest.known_stations import station_names
from streams.ingest.layouts import Layout, Schema
from streams.ingest.stations import StationNames, folded
from streams.ingest.stray_dates import FAR_DAYS, far_from_the_rest
from streams.ingest.tables import exit_times, running_totals
from streams.ingest.tables.cells import Column, Table, groups_of, listed, refuse
from streams.ingest.tables.long_table import LongTable, Rows
from streams.ingest.tables.reading import read_cells
from streams.ingest.tables.understanding import ROLES, understood
from streams.ingest.tables.when import date_order_of, dated_rows


@dataclass(frozen=True)
class CountTable:
    """A validated table: `values[n]` were counted for the `names` in `keys[n]`, from `minutes[n]` on."""

    schema: Schema
    minutes: np.ndarray
    keys: np.ndarray  # [row, key column]
    values: np.ndarray  # [row, value column]; NaN where blank
    names: list[str]
    notes: tuple[str, ...] = ()  # on how the file was understood, for the user


@dataclass(frozen=True)
class CountTableSchema(Schema):
    """The columns of a count table: a time, `key_columns` names, and then values, some of them optional."""

    key_columns: int = 1
    keyed_values: int = 0  # how many of the first values also tell one row from another
    may_repeat: bool = False
    is_history: bool = True  # so its days are past, and none lies far from the rest
    names_stations: bool = True
    max_names: int = 4096


COUNTS = CountTableSchema(
    "counts", ("time", "station", "entries"), ("exits",), ("time", "station", "entries")
)
OD = CountTableSchema("od", ("time", "origin", "destination", "trips"), (), ("time", "trips"), key_columns=2)
DAILY = CountTableSchema(
    "daily", ("date", "series", "passengers"), (), ("date", "series"), names_stations=False
)
FEATURES = CountTableSchema(
    "features",
    ("travel_date", "origin", "destination", "lead_days", "clicks"),
    ("users", "anonymous", "ips", "bot_clicks"),
    ("travel_date", "lead_days"),
    key_columns=2,
    keyed_values=1,
    max_names=20_000,
)
SEATS = CountTableSchema(
    "seats",
    ("travel_date", "origin", "destination"),
    ("seats", "sales", "waitlist", "clicks"),
    ("travel_date",),
    key_columns=2,
    may_repeat=True,  # a row for each train
    is_history=False,
    max_names=20_000,
)


IN_ANY_SHAPE = {
    COUNTS: "counts by the hour or finer",
    OD: "trips between stations",
    DAILY: "a count for each day",
}


def layouts_of(schemas: Sequence[Schema], settings: Settings) -> list[Layout]:
    """Each schema takes its mapping from the section of its name."""
    return [one for schema in schemas for one in schema.layouts(getattr(settings, schema.name).mapping)]


def read_count_table(
    path: Path, schemas: Sequence[CountTableSchema], settings: Settings, *, allow_future: bool = True
) -> CountTable:
    """In one of `schemas`. Counts, od and daily tables may have any headings and shape; the others need ours.

    With `allow_future`, a table wholly in the future is read: it can be studied, but not imported.
    """
    stations, encoding = station_names(settings), settings.files.encoding
    fixed = layouts_of([one for one in schemas if one not in IN_ANY_SHAPE], settings)
    if file := fixed and read_file_if_it_fits(path, fixed, encoding):
        return count_table_of(file, settings, stations, allow_future=allow_future)
    schema, long = understand(read_cells(path, encoding), settings)
    if schema not in schemas:
        needed = " or ".join(
            f"{IN_ANY_SHAPE.get(one, one.name)} ({', '.join(one.required)})" for one in schemas
        )
        raise UserError(
            f"{path} has {IN_ANY_SHAPE[schema]}, and this needs {needed}. Give such a table, or name the column "
            "that was missed, as in --column time=DATE+HOUR."
        )
    return _Checks(long, schema, settings, stations).table(allow_future)


def understand(table: Table, settings: Settings) -> tuple[CountTableSchema, LongTable]:
    """Our own headings, a mapping that fits and `files.columns` settle roles. The rest are worked out."""
    if unknown := settings.files.columns.keys() - ROLES:
        raise UserError(f"--column cannot set {min(unknown)}. Put one of {', '.join(ROLES)} before the =.")
    layouts = layouts_of(list(IN_ANY_SHAPE), settings)
    whole = matching_layout([one.heading for one in table.columns], layouts)
    mappings = (one.mapping for one in ([whole] if whole else layouts))
    mapping = next(
        (one for one in mappings if one.headings and all(map(table.called, one.headings))), Mapping()
    )
    given = {ours: list(as_tuple(theirs)) for ours, theirs in mapping.columns.items()}
    if whole:  # but a time may still lack its date, or its hour
        ours = (whole.schema.required + whole.schema.optional)[1:]
        given = {name: [name] for name in ours if table.called(name)} | given
    given |= settings.files.columns
    orders = [settings.files.date_order, *(one.mapping.date_order for one in (whole, *layouts) if one)]
    may_be_daily = not whole or whole.schema is DAILY
    kind, long = understood(
        _mapped(table, mapping, given), given, next(filter(None, orders), None), may_be_daily
    )
    configured = getattr(settings, kind).mapping or mapping
    if missing := [one for one in configured.headings if not table.called(one)]:
        raise UserError(
            f"{table.path} has no column called {listed(missing)}, which [{kind}.mapping] names. Mend the mapping."
        )
    return next(one for one in IN_ANY_SHAPE if one.name == kind), long


def _mapped(table: Table, mapping: Mapping, given: dict[str, list[str]]) -> Table:
    """With the mapping's values, and without the rows that it leaves out."""
    wanted, columns = np.ones(len(table.rows), bool), list(table.columns)
    for rule, keeps in ((mapping.keep, True), (mapping.drop, False)):
        for column, values in zip(filter(None, map(table.called, rule)), rule.values(), strict=True):
            is_listed = np.isin(
                [text.casefold() for text in column.texts], [one.casefold() for one in values]
            )
            wanted &= is_listed[column.index] == keeps
    for ours in mapping.values:
        if source := table.called(given.get(ours, [ours])[0]):
            columns[columns.index(source)] = source.rewritten(mapping.translation(ours))
    if not wanted.any():
        raise UserError(f"{table.path} has no rows that the mapping keeps.")
    return replace(table, columns=columns).take(wanted) if mapping.headings or mapping.values else table


def count_table_of(
    file: InputFile, settings: Settings, stations: StationNames, *, allow_future: bool = False
) -> CountTable:
    """For a file that has the schema's columns."""
    schema, order = file.schema, settings.files.date_order
    assert isinstance(schema, CountTableSchema)
    names, numbers, blocks, unsplit = schema.required + schema.optional, [], [], list[int]()
    for parsed in file.blocks:
        offsets, is_read = parsed.origins["offset"], np.zeros(len(parsed.origins), bool)
        for rows, part in parsed.parts[-1:]:
            is_read[rows], wanted, order = True, ~part.filtered_out(), order or part.layout.mapping.date_order
            numbers.append(offsets[rows][wanted])
            blocks.append([Column.of(name, part[name].filter(wanted)) for name in names])
        unsplit += offsets[~is_read | (parsed.origins["reason"] > 0)].tolist()
    if not sum(map(len, numbers)):
        raise UserError(f"{file.path} has no rows to read.")
    columns = list(map(Column.stacked, names, zip(*blocks, strict=True)))
    table = Table(file.path, np.concatenate(numbers), columns, unsplit)
    is_dated, notes = dated_rows(table, columns[0])
    when, *columns = (table := table.take(is_dated)).columns
    keys, values = columns[: schema.key_columns], columns[schema.key_columns :]
    long = LongTable(table, when, date_order_of(table, when, order), keys, values, notes=notes)
    return _Checks(long, schema, settings, stations).table(allow_future)


def checked_against(od: CountTable, counts: Sequence[CountTable], settings: Settings) -> CountTable:
    """The od table, read as by time of exit if its trips lag the counts' entries and the user has not said which."""
    if settings.od.time_of or not counts:
        return od
    trips, *entries = (
        pd.Series(one.values[:, 0], [one.minutes, pd.Index(one.names)[one.keys[:, 0]]])
        for one in (od, *counts)
    )
    lag = exit_times.lag_minutes(trips, pd.concat(entries), LocalTime(settings.time))
    if not lag >= exit_times.MIN_EXIT_LAG_MINUTES:
        return od
    noticed = (
        f"The od table's trips come {lag:.0f} minutes after the counts' entries, so it is taken to be by time of "
        "exit. If it is by entry, give --od-time entry."
    )
    return _by_entry(replace(od, notes=(*od.notes, noticed)), settings)


def _by_entry(od: CountTable, settings: Settings) -> CountTable:
    rows = pd.DataFrame(od.keys, columns=["origin", "destination"]).assign(minute=od.minutes, trips=od.values)
    journeys = exit_times.journey_minutes(od.names, settings)
    mean = np.nansum(journeys[tuple(od.keys.T)] * od.values[:, 0]) / max(np.nansum(od.values), 1)
    moved = exit_times.moved_to_entry(rows, journeys, LocalTime(settings.time))
    note = f"Trips are moved from their exit to an estimated entry, {mean:.0f} minutes earlier on average."
    keys, trips = moved[["origin", "destination"]].to_numpy(), moved[["trips"]].to_numpy()
    return replace(od, minutes=moved["minute"].to_numpy(), keys=keys, values=trips, notes=(*od.notes, note))


class _Checks:
    """What every table of counts goes through, whatever shape it came in."""

    def __init__(
        self, long: LongTable, schema: CountTableSchema, settings: Settings, stations: StationNames
    ) -> None:
        self._long, self._schema, self._settings, self._stations = long, schema, settings, stations
        self._path, self._time, self._notes = long.table.path, LocalTime(settings.time), list(long.notes)

    def table(self, allow_future: bool) -> CountTable:
        schema = self._schema
        rows = self._long.rows((schema.required + schema.optional)[1 + schema.key_columns :], self._time)
        rows = rows.renamed(self._stations.canonical if schema.names_stations else self._stations.aliased)
        if len(rows.names) > schema.max_names:
            raise UserError(
                f"{self._path} has {len(rows.names):,} different names under {schema.required[1]}, and the limit is "
                f"{schema.max_names:,}. Check that it is the right column, or split the table."
            )
        if schema in IN_ANY_SHAPE:
            rows = self._filled(self._as_counts(self._spelled_alike(rows)))
        if not schema.may_repeat:
            rows, notes = rows.without_repeats(self._long.table, schema.keyed_values)
            rows, self._notes = rows.added_up(schema.keyed_values), self._notes + notes
        if schema.is_history:
            rows = rows.take(~self._stray_blanks(rows, allow_future))
        table = CountTable(schema, rows.minutes, rows.keys, rows.values, rows.names, tuple(self._notes))
        return (
            _by_entry(table, self._settings)
            if schema is OD and self._settings.od.time_of == "exit"
            else table
        )

    def _spelled_alike(self, rows: Rows) -> Rows:
        """Names that differ only in letter case or accents are one, in its known or else its commonest spelling."""
        known, uses = self._stations.named, np.bincount(rows.keys.ravel())
        best: dict[str, str] = {}
        for _, name in sorted(
            zip(uses, rows.names, strict=True), key=lambda one: (one[1] not in known, -one[0], one[1])
        ):
            best.setdefault(folded(name), name)
        others = {
            name: best[folded(name)]
            for name in rows.names
            if name not in known and name != best[folded(name)]
        }
        if not others:
            return rows
        alike = replace(rows.renamed(lambda name: others.get(name, name)), parts=rows.parts)
        pairs = [f"{other} as {name}" for other, name in others.items()]
        if groups_of(alike.identities(), rows.parts).max() < groups_of(rows.identities(), rows.parts).max():
            raise UserError(
                f"{self._path} has both {' and '.join(next(iter(others.items())))}, at the same time. "
                "Under [stations.aliases], give one as the other, or each as itself if they are two."
            )
        self._notes.append(f"Taken to be the same name: {listed(pairs)}.")
        return alike

    def _as_counts(self, rows: Rows) -> Rows:
        said = self._settings.files.running_totals
        if (
            said == "no"
            or self._schema is OD
            or not running_totals.are_running_totals(rows, said is not None)
        ):
            return rows
        if not said:
            raise UserError(
                f"{self._path} seems to hold running totals, and not counts: they hardly ever fall. Give "
                "--running-totals at-end if a row's total includes the interval that starts at its time, or at-start "
                "if it was read at that time, as a turnstile's is. If they are counts, give --running-totals no."
            )
        counts = running_totals.as_counts(rows, said == "at-end")
        blank = np.isnan(counts.values[:, 0]).sum()
        lost = f" {blank:,} are blank, where a reading is missing or out of line." * bool(blank)
        self._notes.append(f"The counts are the rises of the running totals.{lost}")
        return counts

    def _filled(self, rows: Rows) -> Rows:
        """Without the zeros of days not filled in yet: those with nobody, that come last or are mostly blank."""
        is_daily = self._schema is DAILY
        days = (
            self._time.calendar_days(rows.minutes) if is_daily else self._time.days_and_slots(rows.minutes)[0]
        )
        has_people, is_blank = (rows.values > 0).any(1), np.isnan(rows.values).all(1)
        if not has_people.any():
            return rows
        days = days - days.min()
        is_empty = np.bincount(days, has_people) == 0
        is_mostly_blank = 2 * np.bincount(days, is_blank) >= np.bincount(days)
        unfilled = (days > days[has_people].max()) | ((is_empty & is_mostly_blank)[days] & ~is_blank)
        if (zeros := np.unique(rows.numbers[unfilled & ~is_blank])).size:
            self._notes.append(f"Passed over, as not filled in yet: row {listed(zeros)}.")
        return rows.take(~unfilled)

    def _stray_blanks(self, rows: Rows, allow_future: bool) -> np.ndarray:
        """Refuses counts whose date must be mistyped. Returns the rows with such a date that hold no count."""
        written = counted = self._time.calendar_days(rows.minutes)
        far = far_from_the_rest(written)
        if self._schema is FEATURES:  # a very long lead sets only one of its two dates apart
            counted = written - np.nan_to_num(rows.values[:, 0]).astype(np.int64)
            far &= far_from_the_rest(counted)
        future = counted > time.time() // DAY_S + 1  # in any time zone
        future &= not (allow_future and future.all())
        has_counts = np.isfinite(rows.values[:, self._schema.keyed_values :]).any(1)
        if_right = "; if it is right, add rows with blank counts for the two days before it"
        for stray, problem, or_else in (
            (future, "whose counts would come from the future", ""),
            (far, f"over {FAR_DAYS} days from the rest", if_right),
        ):
            if (bad := stray & (has_counts | stray.all())).any():
                problem = f"has a date, {date_of(written[bad][0])}, {problem}"
                refuse(self._path, rows.numbers[bad], problem, f"Mend or remove it{or_else}")
        return future | far
