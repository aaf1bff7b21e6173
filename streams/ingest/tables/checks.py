"""A table's rows are checked for repeats, for different spellings of one name, and for days in the future.

Names that differ only in letter case or accents are one name, with a note. If both appear at one time, the table is
refused until aliases settle it. Last days that have nobody, or are mostly blank, are passed over as not yet filled
in; but a last day is kept if it had nobody a week before either. Counts that lie after tomorrow are refused. A table
that lies wholly ahead can be studied, but not imported.
"""

import re
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import DAY_S, LocalTime, date_of
from streams.ingest.stations import StationNames, folded
from streams.ingest.stray_dates import FAR_DAYS, far_from_the_rest
from streams.ingest.tables import running_totals
from streams.ingest.tables.cells import listed, noted, passed_over, refuse
from streams.ingest.tables.exit_times import by_entry
from streams.ingest.tables.long_table import LongTable, Rows
from streams.ingest.tables.schema import CountTable, CountTableSchema

_GARBLED = re.compile("[ÃÂ][^A-Z ]|\ufffd")  # by a program that took UTF-8 for Windows-1252, or gave up


class Checks:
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
        garbled = list(filter(_GARBLED.search, rows.names))
        self._notes += noted("These names look garbled: {}. Mend them, or give [stations.aliases].", garbled)
        if schema.in_any_shape:
            rows = self._filled(self._as_counts(self._spelled_alike(rows)))
        if not schema.may_repeat:
            rows, notes = rows.without_repeats(self._long.table, schema.keyed_values)
            rows, self._notes = rows.added_up(schema.keyed_values), self._notes + notes
        if schema.is_history:
            rows = rows.take(~self._stray_blanks(rows, allow_future))
        table = CountTable(schema, rows.minutes, rows.keys, rows.values, rows.names, tuple(self._notes))
        return (
            by_entry(table, self._settings)
            if schema.name == "od" and self._settings.od.time_of == "exit"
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
        if len(pd.unique(alike.identities(0, rows.parts))) < len(pd.unique(rows.identities(0, rows.parts))):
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
            or self._schema.name == "od"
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
        is_daily = self._schema.name == "daily"
        days = (
            self._time.calendar_days(rows.minutes) if is_daily else self._time.days_and_slots(rows.minutes)[0]
        )
        has_people, is_blank = (rows.values > 0).any(1), np.isnan(rows.values).all(1)
        if not has_people.any():
            return rows
        days = days - days.min()
        is_empty = np.bincount(days, has_people) == 0
        is_mostly_blank = 2 * np.bincount(days, is_blank) >= np.bincount(days)
        last = days[has_people].max()
        while last >= 6 and is_empty[last - 6]:  # the next day had nobody a week before either: it is closed
            last += 1
        unfilled = (days > last) | ((is_empty & is_mostly_blank)[days] & ~is_blank)
        self._notes += passed_over("not filled in yet", rows.numbers[unfilled & ~is_blank])
        return rows.take(~unfilled)

    def _stray_blanks(self, rows: Rows, allow_future: bool) -> np.ndarray:
        """Refuses counts whose date must be mistyped. Returns the rows with such a date that hold no count."""
        written = counted = self._time.calendar_days(rows.minutes)
        far = far_from_the_rest(written)
        if self._schema.name == "features":  # a very long lead sets only one of its two dates apart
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
