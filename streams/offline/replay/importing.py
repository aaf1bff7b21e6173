"""Files of earlier days, other than taps, into the history."""

from collections.abc import Callable, Sequence
from pathlib import Path

from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.daily.series import totals_of
from streams.domain.event_files import Progress
from streams.domain.history.daily import DailyHistory
from streams.domain.history.days import mark_history_changed
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdHistory
from streams.domain.history.queries import QueryHistory
from streams.domain.history.tables import DayTable, import_days
from streams.engine.admission import record_imported
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import (
    COUNTS,
    DAILY,
    FEATURES,
    OD,
    layouts_of,
    read_count_table,
)
from streams.ingest.files import read_file_if_it_fits
from streams.ingest.outcomes import describe, tally
from streams.ingest.tables.exit_times import checked_against
from streams.offline.replay.queries import query_days
from streams.railway.decoder import QueryDecoder


def import_history(
    paths: Sequence[Path],
    state: StateStore,
    settings: Settings,
    progress: Progress,
    commit: Callable[[], None],
) -> list[str]:
    """Reads everything before it stores anything, and calls `commit` after each day. Returns what it did."""
    layouts, time = layouts_of([FEATURES, QueryDecoder.schema], settings), LocalTime(settings.time)
    with progress("Reading", None):
        of_queries = {path: read_file_if_it_fits(path, layouts, settings.files.encoding) for path in paths}
        count_tables = [
            read_count_table(path, [COUNTS, OD, DAILY], settings, allow_future=False)
            for path, file in of_queries.items()
            if not file
        ]
        counts = [one for one in count_tables if one.schema is COUNTS]
        count_tables = [
            checked_against(one, counts, settings) if one.schema is OD else one for one in count_tables
        ]
    tables = [DayTable.of(one, time) for one in count_tables if one.schema is not DAILY]
    dailies = [totals_of(one, time) for one in count_tables if one.schema is DAILY]
    queries, rows = query_days(list(filter(None, of_queries.values())), settings, progress)

    summary = [note for one in count_tables for note in one.notes]
    summary += [f"Query logs: {describe(tally(rows))}"] if len(rows) else []
    with progress("Importing", len(queries) + sum(len(table.rows_by_day) for table in tables)) as advance:
        for table in tables:
            for _ in import_days(table, state, settings):
                commit()
                advance(1)
            history = (OdHistory if table.source.schema is OD else FlowHistory)(state, settings.retention)
            what = f"{table.source.schema.name} for {len(table.source.names):,} stations by {table.interval} minutes"
            summary.append(history.imported(what, table.rows_by_day))
        for day, one in queries.items():
            QueryHistory(state, settings.retention).write(day, one)
            commit()
            advance(1)
    for totals in dailies:
        DailyHistory(state, settings.retention).write(totals)
        summary.append(DailyHistory(state, settings.retention).imported("daily series", totals))
    if queries:
        summary.append(QueryHistory(state, settings.retention).imported("queries", queries))
    record_imported(state, "taps", (name for table in tables for name in table.source.names))
    record_imported(state, "queries", (name for one in queries.values() for name in one.stations))
    mark_history_changed(state)
    commit()
    return summary or ["Nothing was imported: the files hold no rows to count"]
