"""Tables of counts, such as taps by station or trips by OD. One bad row refuses the whole table."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import DAY_S, LocalTime, date_of
from streams.ingest.columns import distinct
from streams.ingest.decoder import numbered
from streams.ingest.files import InputFile, read_file
from streams.ingest.known_stations import station_names
from streams.ingest.layouts import Layout, MappedRows, Schema
from streams.ingest.numbers import read_count
from streams.ingest.outcomes import Reason
from streams.ingest.stations import StationNames, similar_names, tidy
from streams.ingest.stray_dates import FAR_DAYS, far_from_the_rest
from streams.ingest.tables import exit_times
from streams.ingest.times import read_times

_GROUPED_OR_FRACTION = re.compile(r"[1-9]\d{0,2}\.\d{3}")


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


def layouts_of(schemas: Sequence[Schema], settings: Settings) -> list[Layout]:
    """Each schema takes its mapping from the section of its name."""
    return [one for schema in schemas for one in schema.layouts(getattr(settings, schema.name).mapping)]


def read_count_table(path: Path, schemas: Sequence[CountTableSchema], settings: Settings) -> CountTable:
    """In the first of `schemas` that fits the file."""
    file = read_file(path, layouts_of(schemas, settings))
    return count_table_of(file, settings, station_names(settings), allow_future=True)


def count_table_of(
    file: InputFile, settings: Settings, stations: StationNames, *, allow_future: bool = False
) -> CountTable:
    """With `allow_future`, a table wholly in the future is read: it can be studied, but not imported."""
    builder = _TableBuilder(file, settings, stations)
    for parsed in file.blocks:
        numbers = parsed.origins["offset"]
        builder.refuse(numbers, parsed.origins["reason"] > 0, "cannot be split into its columns")
        if parsed.parts:
            rows, part = parsed.parts[-1]
            builder.refuse(numbers, ~np.isin(numbers, numbers[rows]), "has other fields than the rest")
            builder.add(part, numbers)
    table = builder.table(allow_future)
    return _by_entry(table, settings) if table.schema is OD and settings.od.time_of == "exit" else table


def checked_against(od: CountTable, counts: CountTable, settings: Settings) -> CountTable:
    """The od table, read as by time of exit if its trips lag the counts' entries and the user has not said which."""
    if settings.od.time_of:
        return od
    trips, entries = (
        pd.Series(one.values[:, 0], [one.minutes, pd.Index(one.names)[one.keys[:, 0]]])
        for one in (od, counts)
    )
    lag = exit_times.lag_minutes(trips, entries, LocalTime(settings.time))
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


class _TableBuilder:
    def __init__(self, file: InputFile, settings: Settings, stations: StationNames) -> None:
        assert isinstance(file.schema, CountTableSchema)
        self._path, self._schema = file.path, file.schema
        self._time = LocalTime(settings.time)
        self._stations = stations
        self._spellings: dict[str, int] = {}
        self._blocks: list[tuple[np.ndarray, ...]] = []

    def refuse(self, numbers: np.ndarray, bad: np.ndarray, problem: str, or_else: str = "") -> None:
        if bad.any():
            others = len(np.unique(numbers[bad])) - 1
            more = f" (as do {others:,} more)" if others else ""
            raise UserError(
                f"{self._path}, row {numbers[bad][0]}, {problem}{more}. Mend or remove it{or_else}."
            )

    def add(self, part: MappedRows, numbers: np.ndarray) -> None:
        schema = self._schema
        when, *columns = schema.required + schema.optional
        wanted = ~part.filtered_out()
        seconds, reasons = read_times(
            part[when], self._time.zone, part.layout.mapping.date_order, dates_too=True
        )
        self.refuse(numbers, wanted & (reasons == Reason.AMBIGUOUS_DATE), "has a date that needs date_order")
        self.refuse(numbers, wanted & (reasons > 0), f"has no {when} like 2027-01-31 08:30")
        keys = []
        for name in columns[: schema.key_columns]:
            index, spellings = distinct(part[name])
            keys.append(numbered(spellings, self._spellings)[index])
        values = [self._counts(part, name, numbers, wanted) for name in columns[schema.key_columns :]]
        block = (numbers, seconds // 60, np.column_stack(keys), np.column_stack(values))
        self._blocks.append(tuple(array[wanted] for array in block))

    def table(self, allow_future: bool) -> CountTable:
        if not sum(len(block[0]) for block in self._blocks):
            raise UserError(f"{self._path} has no rows to read.")
        numbers, minutes, keys, values = map(np.concatenate, zip(*self._blocks, strict=True))
        schema = self._schema
        if not schema.may_repeat:
            identities = pd.DataFrame(np.column_stack([minutes, keys, values[:, : schema.keyed_values]]))
            self.refuse(
                numbers, identities.duplicated().to_numpy(), "repeats an earlier row's time and place"
            )
        if schema.is_history:
            kept = ~self._stray_blanks(numbers, minutes, values, allow_future)
            minutes, keys, values = minutes[kept], keys[kept], values[kept]
        names: dict[str, int] = {}
        renumbered = numbered(
            list(map(self._stations.canonical if schema.names_stations else tidy, self._spellings)), names
        )
        if len(names) > schema.max_names:
            raise UserError(
                f"{self._path} has {len(names):,} different names under {schema.required[1]}, and the limit is "
                f"{schema.max_names:,}. Check that it is the right column, or split the table."
            )
        if schema in (COUNTS, OD, DAILY) and (similar := similar_names(names)):
            both = f"{self._path} has both {similar[0]} and {similar[1]}."
            if schema is DAILY:
                raise UserError(f"{both} Spell them alike, or rename one.")
            if not self._stations.named >= {*similar}:
                raise UserError(
                    f"{both} Under [stations.aliases], give one as the other, "
                    "or each as itself if they are two stations."
                )
        return CountTable(schema, minutes, renumbered[keys], values, list(names))

    def _stray_blanks(
        self, numbers: np.ndarray, minutes: np.ndarray, values: np.ndarray, allow_future: bool
    ) -> np.ndarray:
        """Refuses counts whose date must be mistyped. Returns the rows with such a date that hold no count."""
        written = counted = self._time.calendar_days(minutes)
        far = far_from_the_rest(written)
        if self._schema is FEATURES:  # a very long lead sets only one of its two dates apart
            counted = written - np.nan_to_num(values[:, 0]).astype(np.int64)
            far &= far_from_the_rest(counted)
        future = counted > time.time() // DAY_S + 1  # in any time zone
        future &= not (allow_future and future.all())
        has_counts = np.isfinite(values[:, self._schema.keyed_values :]).any(1)
        if_right = "; if it is right, add rows with blank counts for the two days before it"
        for stray, problem, or_else in (
            (future, "whose counts would come from the future", ""),
            (far, f"over {FAR_DAYS} days from the rest", if_right),
        ):
            if (bad := stray & (has_counts | stray.all())).any():
                self.refuse(numbers, bad, f"has a date, {date_of(written[bad][0])}, {problem}", or_else)
        return future | far

    def _counts(self, part: MappedRows, name: str, numbers: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        index, texts = distinct(part[name])
        values = np.array([read_count(text) for text in texts])
        self.refuse(numbers, wanted & (values[index] < 0), f"has {name} that is not a count of 0 or more")
        fractions = [text for text in texts if "." in text and read_count(text) % 1]
        if fractions and all(map(_GROUPED_OR_FRACTION.fullmatch, fractions)):
            doubtful = np.isin(texts, fractions)[index]
            self.refuse(numbers, wanted & doubtful, f"has {name} whose dot may mark thousands or a fraction")
        return values[index]
