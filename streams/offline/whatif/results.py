"""The folder of results for a what-if day."""

import json
from pathlib import Path

import pyarrow as pa

from streams.core.config.network import GateLimit
from streams.domain.outputs.tables import write_table
from streams.offline.whatif.outcome import Outcome
from streams.offline.whatif.report import advised_report, whatif_report
from streams.offline.whatif.study import DayAdvice, WhatIf

FILES = ("sections.csv", "stations.csv", "summary.json", "report.html")
_TEXT, _WHOLE = pa.string(), pa.int64()
# After `kind`, the keys of the settings' `[[loads.entry_limits]]` and `[[loads.extra_trains]]`.
ADVICE_COLUMNS = pa.schema(
    dict.fromkeys(["kind", "start", "end", "station"], _TEXT)
    | {"people_per_5_minutes": _WHOLE, "line": _TEXT, "from": _TEXT, "to": _TEXT, "trains": _WHOLE}
)


def write_results(study: WhatIf, advice: DayAdvice | None, folder: Path) -> None:
    """An earlier run's advice is removed, since it was for another day or other settings."""
    for name in ("advice.csv", *(f"advised/{name}" for name in FILES)):
        (folder / name).unlink(missing_ok=True)
    _write_figures(study, study.outcome, folder)
    whatif_report(study, advice).write(folder / "report.html")
    if advice:
        write_table(folder / "advice.csv", _advice_table(study, advice))
        _write_figures(study, advice.outcome, folder / "advised")
        advised_report(study, advice).write(folder / "advised" / "report.html")


def _write_figures(study: WhatIf, outcome: Outcome, folder: Path) -> None:
    for name, table in outcome.tables(study.time).items():
        write_table(folder / f"{name}.csv", table)
    (folder / "summary.json").write_text(json.dumps(outcome.summary._asdict(), indent=2) + "\n")


def _advice_table(study: WhatIf, advice: DayAdvice) -> pa.Table:
    rows = [
        one.model_dump()
        | {"kind": "entry_limit" if isinstance(one, GateLimit) else "extra_trains"}
        | {name: study.time.plain(study.time.minute_of(getattr(one, name))) for name in ("start", "end")}
        for one in advice.changes
    ]
    return pa.Table.from_pylist(rows, ADVICE_COLUMNS)
