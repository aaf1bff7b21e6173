"""Files of earlier days, of any kind, into the history."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from streams.config import Settings
from streams.daily.series import totals_of
from streams.history.daily import DailyHistory
from streams.history.days import IMPORTED_KEY
from streams.history.flow import FlowHistory
from streams.history.od import OdHistory
from streams.history.queries import QueryHistory
from streams.history.tables import DayTable, import_days
from streams.local_time import LocalTime
from streams.queries.decoder import QueryDecoder
from streams.reading.files import read_file
from streams.reading.stations import station_names
from streams.reading.tallies import COUNTS, DAILY, FEATURES, OD, layouts_of, tally_of
from streams.reading.verdicts import describe, tally
from streams.replay.loading import Progress
from streams.replay.queries import query_days
from streams.spine.admission import note_imported
from streams.spine.shelf import Shelf


def import_history(
    paths: Sequence[Path], shelf: Shelf, settings: Settings, progress: Progress, commit: Callable[[], None]
) -> list[str]:
    """Reads everything before it shelves anything, and calls `commit` after each day. Returns what it did."""
    layouts, time = (
        layouts_of([OD, COUNTS, DAILY, FEATURES, QueryDecoder.schema], settings),
        LocalTime(settings.time),
    )
    with progress("Reading", None):
        files = [read_file(path, layouts) for path in paths]
        tallies = [
            tally_of(file, settings, station_names(settings))
            for file in files
            if file.schema in (OD, COUNTS, DAILY)
        ]
    tables = [DayTable.of(one, time) for one in tallies if one.schema is not DAILY]
    dailies = [totals_of(one, time) for one in tallies if one.schema is DAILY]
    queries, rows = query_days(files, settings, progress)

    said = [f"Query logs: {describe(tally(rows))}"] if len(rows) else []
    with progress("Importing", len(queries) + sum(len(table.rows_by_day) for table in tables)) as advance:
        for table in tables:
            for _ in import_days(table, shelf, settings):
                commit()
                advance(1)
            history = (OdHistory if table.tally.schema is OD else FlowHistory)(shelf, settings.retention)
            what = f"{table.tally.schema.name} for {len(table.tally.names):,} stations by {table.interval} minutes"
            said.append(history.imported(what, table.rows_by_day))
        for day, one in queries.items():
            QueryHistory(shelf, settings.retention).write(day, one)
            commit()
            advance(1)
    for totals in dailies:
        DailyHistory(shelf, settings.retention).write(totals)
        said.append(DailyHistory(shelf, settings.retention).imported("daily series", totals))
    if queries:
        said.append(QueryHistory(shelf, settings.retention).imported("queries", queries))
    note_imported(shelf, "taps", (name for table in tables for name in table.tally.names))
    note_imported(shelf, "queries", (name for one in queries.values() for name in one.stations))
    shelf.put(IMPORTED_KEY, secrets.token_bytes(8))
    commit()
    return said or ["Nothing was imported: the files hold no rows to count"]
