"""What the railway simulator planted, and its counts as presale curves."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.calendar import Calendar
from models.presale.dates import date_kinds
from models.presale.presales import Presales
from streams.offline.simulator.railway import RailwaySimulator, od_columns
from streams.offline.simulator.railway_line import DESTINATION, DISTANCE_KM, ODS, ORIGIN, TERMINAL

OD_CLASSES = ("commuter", "business", "leisure", "homebound")

FEATURES = ["clicks", "users", "anonymous", "ips"]


def hot_dates(railway: RailwaySimulator, first_date: date, days: int) -> pa.Table:
    """What was planted on those travel dates. `strength` multiplies final demand."""
    tables = []
    for day in (first_date + timedelta(days=n) for n in range(days)):
        planted = railway.demand.travel_date(day)
        truth = {
            "travel_date": np.full(len(planted.hot_od), np.datetime64(day)),
            "strength": planted.hot_strength,
            "onset_lead": planted.hot_onset_lead,
        }
        tables.append(pa.table(od_columns(planted.hot_od) | truth))
    return pa.concat_tables(tables)


def od_facts(railway: RailwaySimulator) -> pa.Table:
    """Every OD with its planted class."""
    facts = {
        "km": DISTANCE_KM,
        "origin_is_terminal": TERMINAL[ORIGIN],
        "destination_is_terminal": TERMINAL[DESTINATION],
        "od_class": pa.array(OD_CLASSES).take(railway.demand.od_class),
    }
    return pa.table(od_columns(np.arange(ODS)) | facts)


def gather_presales(
    od: np.ndarray,
    travel_date: np.ndarray,
    lead: np.ndarray,
    counts: np.ndarray,
    calendar: Calendar,
    presale_days: int = 15,
) -> Presales:
    """Curves for every OD and every date on sale, from a long table of `counts` [row] or [row, feature].

    A day on which anything was queried counts as observed, so its absent cells are zero. Other days are NaN.
    Leads outside the presale are left out, and rows for the same cell are added.
    """
    within = (lead >= 0) & (lead < presale_days)
    od, lead, counts = od[within], lead[within].astype(np.int64), counts[within]
    travel_date = travel_date[within].astype("datetime64[D]")
    leads = np.arange(presale_days)
    ods, observed_days = np.unique(od), np.unique(travel_date - lead)
    dates = np.unique(observed_days[:, None] + leads)
    curves = np.zeros((len(ods), len(dates), presale_days, *counts.shape[1:]), dtype=np.float32)
    cells = np.searchsorted(ods, od), np.searchsorted(dates, travel_date), lead
    np.add.at(curves, cells, counts.astype(np.float32))
    curves[:, ~np.isin(dates[:, None] - leads, observed_days)] = np.nan
    return Presales(
        curves=curves.reshape(-1, *curves.shape[2:]),
        od=np.repeat(ods, len(dates)),
        travel_date=np.tile(dates, len(ods)),
        kind=np.tile(date_kinds(calendar, dates), len(ods)),
    )


def true_presales(
    railway: RailwaySimulator, first_day: date, days: int, columns: str | list[str]
) -> Presales:
    table = railway.features(first_day, days)
    cells = _od_numbers(railway, table), table["travel_date"].to_numpy(), table["lead_days"].to_numpy()
    return gather_presales(*cells, table.select(FEATURES).to_pandas()[columns].to_numpy(), Calendar())


def _od_numbers(railway: RailwaySimulator, table: pa.Table) -> np.ndarray:
    ods, known = (
        pc.binary_join_element_wise(t["origin"], t["destination"], ">") for t in (table, od_facts(railway))
    )
    return pc.index_in(ods, known).to_numpy()
