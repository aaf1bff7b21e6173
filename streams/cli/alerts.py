"""The command that tries alert thresholds on past counts."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, Out, ReportPath, progress
from streams.cli.studies import Country, TestFrom, by_service_day, read_table, study_settings, write_result

app = typer.Typer()

Events = Annotated[Path | None, typer.Option(help="Known crowds to score against: start, end, station.")]
Ratio = Annotated[float | None, typer.Option(help="A surge passes this multiple of expected,")]
PeoplePerHour = Annotated[float | None, typer.Option(help="exceeds it at this rate or more,")]
Sigmas = Annotated[float | None, typer.Option(help="and by this many standard deviations.")]
DropRatio = Annotated[float | None, typer.Option(help="A drop falls below this share of expected.")]


@app.command()
@file_options.takes(*file_options.TABLES)
def alerts(
    counts: Path,
    test_from: TestFrom,
    out: Out,
    events: Events = None,
    ratio: Ratio = None,
    people_per_hour: PeoplePerHour = None,
    sigmas: Sigmas = None,
    drop_ratio: DropRatio = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Surges, drops and feed gaps, as the service would have raised them.

    It writes id, kind, subject, start, end, severity, observed and expected, and a report. The table's steps may be 1
    to 60 minutes. `predicted_surge` is not tested.

    With `--events`, an event's window runs from 2 hours before the hour in which it starts to 2 hours after its end.
    Recall is the share of windows that a surge at that station overlaps. Precision is the share of surges that
    overlap a window. The baseline alerts at 1.5 times the median of that time of the week over 8 weeks, and 600
    people an hour more.
    """
    given = {"ratio": ratio, "people_per_hour": people_per_hour, "sigmas": sigmas, "drop_ratio": drop_ratio}
    settings = study_settings(config, country, out, surges=given)

    from streams.core.local_time import LocalTime
    from streams.ingest.count_tables import COUNTS
    from streams.offline.analysis.alerts import backtest, history_of
    from streams.offline.analysis.alerts_report import alerts_result
    from streams.offline.analysis.known_events import read_events, scores

    table = by_service_day(read_table(counts, [COUNTS], settings), settings)
    known = read_events(events, table.source.names, settings) if events else None
    with progress("Watching", sum(day >= test_from.date() for day in table.rows_by_day)) as advance:
        run = backtest(history_of(table, settings), table.source.names, settings, test_from.date(), advance)
    scored = None if known is None else scores(run, known, LocalTime(settings.time))
    write_result(alerts_result(run, settings, scored), out, report)
