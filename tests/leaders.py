"""One stream's runner on simulated events, committed when a test says so."""

from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np

from streams.cli.common import progress
from streams.core.local_time import LocalTime
from streams.domain.event_files import load_for
from streams.domain.history.tables import DayTable, import_days
from streams.domain.outputs.records.base import Outputs
from streams.domain.outputs.tables import write_table
from streams.domain.runner import Runner
from streams.engine.state_store import StateStore
from streams.ingest.files import read_file
from streams.offline.simulator.demo import count_tables_of
from tests.feeds import WORKDAY


def past_workdays(scenario):
    history, settings = StateStore(), scenario.settings
    for back in (1, 2, 5, 6, 7):
        for table in count_tables_of(scenario.trips(WORKDAY - timedelta(back))):
            list(import_days(DayTable.of(table, LocalTime(settings.time)), history, settings))
    return history


def counted(stream, settings, events, arrival_s, commits_s):
    """The registry, and for each commit its time and the changes from the events that have arrived by then."""
    write_table(path := Path("events.parquet"), events)
    file = read_file(path, stream.decoder_type.schema.layouts())
    rows, registry = load_for(stream, [file], settings, progress)
    engine, rows = stream.engine(settings, 0, StateStore(), registry), rows[rows["offset"].argsort()]
    batches = np.split(rows, arrival_s.searchsorted(commits_s))
    return registry, [(int(at_s), engine.count(some)) for at_s, some in zip(commits_s, batches, strict=False)]


def published(stream, settings, history, registry, commits, restarts=lambda: False):
    """The records, and the latest-only ones as first sent. `restarts` is asked after each commit."""
    state, outputs, runner = StateStore(history), Outputs(), None
    for now_s, changes in commits:
        if runner is None or restarts():
            runner = Runner(stream, settings, state, registry)
        runner.merge([changes])
        runner.close_minutes(now_s // 60, now_s)
        made = [runner.prepare_commit(now_s // 60, False, now_s)]
        if advice := runner.alerts.adviser.running:  # it has a commit of its own, seconds later
            advice.result()
            made.append(runner.prepare_commit(now_s // 60, False, now_s))
        for commit in made:
            outputs.records += commit.records
            outputs.latest += commit.latest
    latest = {(one.id, getattr(one, "as_of", one.time)): one for one in reversed(outputs.latest)}
    return msgspec.to_builtins(outputs.records), latest
