"""The trains whose seats are shared out, from a table with a row for each stop."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from models.seats.tickets import Tickets, Train
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.files import read_file
from streams.ingest.layouts import Schema
from streams.ingest.network.rows import TextTable
from streams.railway.station_table import query_stations

TRAINS = Schema("trains", ("train", "station", "order", "km", "seats"), (), ("train", "station"))
MAX_STATIONS, MAX_TICKETS = 5000, 250_000


@dataclass(frozen=True)
class Timetable:
    """`sections` has train, from, to, km_post, km and seats, in the order in which `Tickets` numbers them."""

    stations: pd.Index
    names: pd.Index
    trains: list[Train]
    sections: pd.DataFrame

    def tickets(self, ods: pd.DataFrame) -> Tickets:
        """For the ODs in the rows of `ods`."""
        ends = [self.stations.get_indexer(ods[end]) for end in ("origin", "destination")]
        return Tickets(self.trains, np.column_stack(ends))


def read_timetable(path: Path, settings: Settings) -> Timetable:
    """A row's seats are those of the section that leaves its stop. A blank repeats the stop before."""
    table = TextTable.of(read_file(path, TRAINS.layouts(), settings.files.encoding))
    if not len(table):
        raise UserError(f"{path} lists no train. Give a row for each stop.")
    stops = pd.DataFrame(
        {
            "train": table.names("train"),
            "station": table.names("station", query_stations(settings).canonical),
            "order": table.numbers("order", 0, 1e6),
            "km": table.numbers("km", 0, 1e5),
            "seats": table.numbers("seats", 0, 1e5, whole=True),
        }
    )
    stops["number"], names = stops["train"].factorize()
    stops = stops.sort_values(["number", "order"], kind="stable")
    by_train = stops.groupby("number")
    stops = stops.assign(
        seats=by_train["seats"].ffill(), to=by_train["station"].shift(-1), step=-by_train["km"].diff(-1)
    )
    _check(replace(table, cells=table.cells.iloc[stops.index]), stops)
    stops["stop"], stations = stops["station"].factorize()
    tickets = (by_train.size() * (by_train.size() - 1)).sum() // 2
    if len(stations) > MAX_STATIONS or tickets > MAX_TICKETS:
        raise UserError(
            f"{path} has {len(stations):,} stations, and {tickets:,} pairs of stops on one train. The limits are "
            f"{MAX_STATIONS:,} and {MAX_TICKETS:,}. Plan each line or direction apart."
        )
    trains = [
        Train(one["stop"].to_numpy(), one["step"].abs().to_numpy()[:-1], one["seats"].to_numpy(int)[:-1])
        for _, one in stops.groupby("number")
    ]
    leaving = stops.dropna(subset="to").reset_index()
    sections = {
        "train": leaving["train"],
        "from": leaving["station"],
        "to": leaving["to"],
        "km_post": leaving["km"] + leaving["step"].clip(upper=0),  # of its lower end
        "km": leaving["step"].abs().round(3),
        "seats": leaving["seats"].astype(int),
    }
    return Timetable(stations, names, trains, pd.DataFrame(sections))


def _check(table: TextTable, stops: pd.DataFrame) -> None:
    by_train = stops.groupby("number")
    problems = {
        "has no order": stops["order"].isna(),
        "has no km": stops["km"].isna(),
        "has no seats for train {}": stops["seats"].isna(),
        "is the only stop of train {}": by_train["order"].transform("size") == 1,
        "repeats an order of train {}": stops.duplicated(["train", "order"]),
        "repeats a station of train {}": stops.duplicated(["train", "station"]),
        "has a km that does not keep rising, or keep falling, along train {}": (
            by_train["km"].diff() * by_train["step"].transform("first") <= 0
        ),
    }
    for problem, bad in problems.items():
        table.refuse(bad.to_numpy(), problem, "train")
