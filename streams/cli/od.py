"""The command that scores the OD forecast."""

from pathlib import Path

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, Out, ReportPath, progress
from streams.cli.studies import (
    Country,
    Steps,
    TestFrom,
    by_service_day,
    parse_steps,
    read_table,
    study_settings,
    write_result,
)

app = typer.Typer()


@app.command()
@file_options.takes(*file_options.OD)
def od(
    table: Path,
    test_from: TestFrom,
    out: Out,
    steps: Steps = "1,2",
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Trips between each pair of stations, minutes ahead.

    It writes time, origin, destination, steps and forecast for every pair, and a report. Step 1 is the table's interval
    that starts when the forecast is made. Of the last 60 minutes' trips, a forecast knows only each origin's total.
    Pairs with under half a trip expected are written as 0, up to 3 % of their origin's trips. The limits are 600
    stations, 4 hours ahead and 50 million rows.
    """
    settings, ahead = study_settings(config, country, out), parse_steps(steps)

    from streams.ingest.count_tables import OD

    days = by_service_day(read_table(table, [OD], settings), settings)

    from streams.offline.analysis.od import OdStudy

    study = OdStudy(days, settings, test_from.date(), ahead)
    with progress("Refitting and forecasting", 2 * len(study.slots)) as advance:
        result = study.backtest(advance)
    write_result(result, out, report)
