"""Accuracy of the OD forecast on Hangzhou's trips: `python -m benchmarks.od OD_TABLE [--validate]`."""

import argparse
from dataclasses import replace
from datetime import date
from pathlib import Path

from models.od.backtest import without_unlikely
from streams.analysis.od import OdStudy
from streams.analysis.od_result import Scores
from streams.config import Settings
from streams.history.tables import DayTable
from streams.local_time import LocalTime
from streams.reading.tallies import OD, read_tally

VALIDATION, TEST = (date(2019, 1, 14), date(2019, 1, 18)), (date(2019, 1, 21), date(2019, 1, 25))
STEPS = (1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--validate", action="store_true", help="Score the workdays before the test days.")
    arguments, settings = parser.parse_args(), Settings()
    first, last = VALIDATION if arguments.validate else TEST
    table = DayTable.of(read_tally(arguments.table, [OD], settings), LocalTime(settings.time))
    table = replace(table, rows_by_day={day: rows for day, rows in table.rows_by_day.items() if day <= last})

    study, scores = OdStudy(table, settings, first, STEPS), Scores()
    for day, means in study.means(lambda _: None):
        actual = study.trips.trips(day, study.slots[day])
        for ahead, mean in zip(STEPS, means, strict=True):
            scores.add(ahead, "as `backtest od` writes it", without_unlikely(mean), actual)
            scores.add(ahead, "means, as the service gives them", mean, actual)
        scores.add(1, "like-day average", study.trips.like_day_average(day, study.slots[day]), actual)
    print(scores.frame().to_string(index=False, float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
