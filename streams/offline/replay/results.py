"""Replay files, and write the folder of results."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from streams.catalog.streams import STREAMS, all_layouts
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.event_files import Progress, load_for
from streams.domain.outputs.alerts_table import alerts_table
from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.tables import labelled, write_csv, write_table
from streams.domain.replay import Replay
from streams.domain.runner import Runner
from streams.engine.state_store import StateStore
from streams.ingest.files import read_file
from streams.ingest.outcomes import FIELDS, Reason, summarise, tally
from streams.ingest.parsed import rejected_origins
from streams.offline.replay.importing import import_history
from streams.offline.replay.report import write_report


def replay(
    paths: Sequence[Path],
    history: Sequence[Path],
    out: Path,
    settings: Settings,
    progress: Progress,
    refitting: bool,
) -> dict[str, int]:
    """Returns the tally of rows by outcome and reason."""
    out.mkdir(parents=True, exist_ok=True)
    past, layouts = StateStore(), all_layouts(settings)
    import_history(history, past, settings, progress, lambda: None)
    files = [read_file(path, layouts, settings.files.encoding) for path in paths]
    loaded = [(stream, *load_for(stream, files, settings, progress, past)) for stream in STREAMS.values()]
    replays, alerts = list[Replay](), list[Alert]()
    with progress("Counting", sum(len(rows) for _, rows, _ in loaded)) as advance:
        for stream, rows, registry in loaded:
            # Each writes to a store of its own, so nothing else in the run can change its counts.
            runner: Runner = Runner(stream, settings, StateStore(past), registry)
            replays.append(runner.replay(rows, advance, refit=refitting))
            alerts += _last_states(runner)

    with progress("Writing", None):
        accounts = dict(sum((Counter(tally(one.rows)) for one in replays), Counter[str]()))
        tables = {name: table for one in replays for name, table in one.tables().items()}
        has_travel_dates = any(one.has_travel_dates for one in replays)
        tables["alerts"] = alerts_table(alerts, LocalTime(settings.time), has_travel_dates)
        tables["rejects"] = _rejects_table(replays, paths)
        for name, table in tables.items():
            write_table(out / f"{name}.csv", table)
        for name, parts in (named for one in replays for named in one.long_tables().items()):
            with (out / f"{name}.csv").open("wb") as file:
                write_csv(file, parts)
        reasons = {account.partition(":")[2]: n for account, n in accounts.items() if ":" in account}
        summary = summarise(accounts) | {"reasons": reasons}
        for one in replays:
            summary |= one.summary()
        (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        write_report(out / "report.html", paths, accounts, tables)
    return accounts


def _last_states(runner: Runner) -> list[Alert]:
    changes = [record for record in runner.outputs.records if isinstance(record, Alert)]
    return list({alert.id: alert for alert in changes + runner.alerts.alerts}.values())


def _rejects_table(replays: list[Replay], paths: Sequence[Path]) -> pa.Table:
    rejects = np.concatenate([rejected_origins(one.rows) for one in replays])
    rejects = rejects[np.lexsort((rejects["offset"], rejects["partition"]))]
    return pa.table(
        {
            "file": labelled(rejects["partition"].copy(), lambda number: str(paths[number])),
            "row": rejects["offset"].copy(),
            "reason": labelled(rejects["reason"].copy(), lambda code: Reason(code).label),
            "field": labelled(rejects["field"].copy(), FIELDS.__getitem__),
        }
    )
