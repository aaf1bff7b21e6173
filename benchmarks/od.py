"""Accuracy of the OD forecast on Hangzhou's trips: `python -m benchmarks.od OD_TABLE [--validate]`.

The constants were chosen on 8 to 20 January, and the test days are 21 to 25 January 2019.
"""

import argparse
from dataclasses import replace
from datetime import date
from pathlib import Path

from models.od.backtest import forecast_day, without_unlikely
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.tables import DayTable
from streams.ingest.count_tables import OD, read_count_table
from streams.offline.analysis.od import OdScores, OdStudy

VALIDATION, TEST = (date(2019, 1, 14), date(2019, 1, 18)), (date(2019, 1, 21), date(2019, 1, 25))
STEPS = (1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--validate", action="store_true", help="Score the workdays before the test days.")
    arguments, settings = parser.parse_args(), Settings()
    first, last = VALIDATION if arguments.validate else TEST
    table = DayTable.of(read_count_table(arguments.table, [OD], settings), LocalTime(settings.time))
    table = replace(table, rows_by_day={day: rows for day, rows in table.rows_by_day.items() if day <= last})

    study, scores = OdStudy(table, settings, first, STEPS), OdScores()
    for day, means in study.means(lambda _: None):
        actual = study.trips.trips(day, study.slots[day])
        for ahead, mean in zip(STEPS, means, strict=True):
            scores.add(ahead, "as `backtest od` writes it", without_unlikely(mean), actual)
            scores.add(ahead, "means, as the service gives them", mean, actual)
        told = forecast_day(study.trips, day, study.slots[day], [1], actual.sum(2)[None])[0]
        scores.add(1, "no forecast: told each origin's total", without_unlikely(told), actual)
        scores.add(1, "like-day average", study.trips.like_day_average(day, study.slots[day]), actual)
    print(scores.frame().to_string(index=False, float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
