"""One travel date's seat plan, as tables."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from models.seats.allocation import allocate
from models.seats.demand import outcomes_of, unserved
from models.seats.extra_trains import best_extra_trains
from streams.core.errors import UserError
from streams.domain.outputs.tables import write_table
from streams.offline.analysis.passengers import BAND, OD
from streams.offline.seats.demand import refuse_rows
from streams.offline.seats.timetable import Timetable

EXTRA_TRAINS = 5
TABLES = ("allocation", "sections", "unserved", "extra_trains")
_EXTRA_COLUMNS = ["like_train", "from", "to", "passengers", "passenger_km", "load_factor", "main_od"]


class SeatPlan:
    """Has a frame for each of `TABLES`. Passengers are expected values, if each OD sells only its own seats."""

    def __init__(
        self, day: date, timetable: Timetable, demand: pd.DataFrame, sold: pd.DataFrame | None
    ) -> None:
        """`demand` counts those who have bought already. `sold` seats stay with their ODs."""
        self.day, self._timetable = day, timetable
        ods = demand if sold is None else demand.merge(sold[OD].drop_duplicates(), how="outer")
        self._tickets = tickets = timetable.tickets(ods)
        self._offered = ods[OD].iloc[tickets.od].reset_index(drop=True)
        self._offered.insert(0, "train", timetable.names[tickets.train])
        kept = np.zeros(len(tickets), int) if sold is None else self._kept(sold)

        to_come = unserved(outcomes_of(ods[BAND].fillna(0).to_numpy(float)), tickets.by_od(kept))
        found = allocate(tickets.without(kept), to_come)
        seats, passengers = kept + found.seats, kept + tickets.passengers(found.seats, to_come)
        left = unserved(to_come, tickets.by_od(found.seats))

        self.of_optimum = found.of_optimum
        self.allocation = self._offered.assign(seats=seats)[seats > 0]
        self.sections = timetable.sections.drop(columns="km_post").assign(
            allocated=(tickets.sections @ seats).astype(int),
            passengers=(loads := tickets.sections @ passengers).round(1),
            load_factor=(loads / tickets.section_seats.clip(1)).round(3),
        )
        self.unserved = self._unserved(ods, seats, passengers, left.mean(1))
        extra = best_extra_trains(tickets, left, EXTRA_TRAINS)
        self.extra_trains = pd.DataFrame(
            map(self._extra_train, extra, extra.values()), columns=_EXTRA_COLUMNS
        )
        self.totals = {
            "passengers": passengers.sum(),
            "no_seat": left.mean(1) @ np.isfinite(tickets.od_km),
            "no_direct_train": left.mean(1) @ np.isnan(tickets.od_km),
            "passenger_km": passengers @ tickets.km,
            "seat_km": tickets.section_seats @ tickets.section_km,
        }

    def _kept(self, sold: pd.DataFrame) -> np.ndarray:
        unknown = sold.merge(self._offered, how="left", indicator=True)["_merge"] == "left_only"
        refuse_rows("--sold", sold, unknown.to_numpy(), "is not a trip that train {train} makes")
        kept = self._offered.merge(sold, how="left")["seats"].fillna(0).to_numpy(int)
        if len(over := self._timetable.sections[self._tickets.without(kept).section_seats < 0]):
            raise UserError(
                "--sold has more tickets on {day} than the {seats:,} seats of train {train} from {from} to {to}. "
                "Mend one of the two files.".format(day=self.day, **over.iloc[0])
            )
        return kept

    def _unserved(
        self, ods: pd.DataFrame, seats: np.ndarray, passengers: np.ndarray, left: np.ndarray
    ) -> pd.DataFrame:
        tickets = self._tickets
        rows = ods[OD].assign(
            demand=(tickets.by_od(passengers) + left).round(1),
            seats=tickets.by_od(seats),
            unserved=left.round(1),
            unserved_km=pd.array((left * tickets.od_km).round(), "Int64"),
            reason=np.where(np.isnan(tickets.od_km), "no_direct_train", "no_seat"),
        )
        return rows.query("unserved > 0").sort_values(
            ["unserved_km", "unserved"], ascending=False, kind="stable"
        )

    def _extra_train(self, train: int, passengers: np.ndarray) -> list[object]:
        """It runs only as far as it has passengers."""
        tickets, passenger_km = self._tickets, passengers * self._tickets.km
        run = self._timetable.sections[
            tickets.first[passengers > 0].min() : tickets.end[passengers > 0].max()
        ]
        return [
            self._timetable.names[train],
            run["from"].iloc[0],
            run["to"].iloc[-1],
            round(passengers.sum()),
            round(passenger_km.sum()),
            round(passenger_km.sum() / (run["seats"] @ run["km"]), 3),
            " → ".join(self._offered[OD].iloc[passenger_km.argmax()]),
        ]


def write_plans(plans: Sequence[SeatPlan], folder: Path) -> None:
    for name in TABLES:
        rows = pd.concat([getattr(plan, name) for plan in plans], keys=[plan.day for plan in plans])
        rows.insert(0, "travel_date", rows.index.get_level_values(0))
        write_table(folder / f"{name}.csv", pa.Table.from_pandas(rows, preserve_index=False))
