"""Ticket queries, as JSON events, table rows or access-log lines."""

import numpy as np

from streams.core.config import Settings
from streams.core.config.base import Mapping
from streams.core.local_time import DAY_S
from streams.engine.index import hashed
from streams.ingest.columns import as_text, per_value
from streams.ingest.decoder import EVENT, Decoder, numbered, reject_long_names
from streams.ingest.layouts import MappedRows, Schema
from streams.ingest.outcomes import Reason, exclude
from streams.ingest.pseudonyms import Pseudonyms
from streams.ingest.stations import UNKNOWN
from streams.ingest.times import read_times
from streams.railway.access_log import read_log_lines
from streams.railway.station_table import query_stations

MAX_LEAD = 1000


class QueryDecoder(Decoder):
    """Turns ticket queries into validated rows, with users and IPs pseudonymised.

    A query's `key` is its client: the user name, or else the IP and agent together.
    """

    schema = Schema(
        "queries",
        required=("time", "origin", "destination", "travel_date"),
        optional=("user", "ip", "agent", "status"),
        telltale=("time", "travel_date"),
        read_lines=read_log_lines,
    )
    dtype = np.dtype(
        [*EVENT, ("origin", "<i4"), ("destination", "<i4"), ("lead", "<u2"), ("ip", "<u4"), ("named", "?")]
    )
    name_columns = ("origin", "destination")

    def __init__(self, settings: Settings, mapping: Mapping | None, pseudonyms: Pseudonyms) -> None:
        super().__init__(settings, mapping, pseudonyms)
        self._stations = query_stations(settings)
        read_log_lines([], mapping or Mapping())  # refuses a bad log format at the start

    def _fill(self, rows: np.ndarray, part: MappedRows, names: dict[str, int]) -> None:
        exclude(rows, per_value(part["status"], _is_refusal, bool), Reason.REFUSED)
        for field in self.name_columns:
            index, stations = self._stations.read(part[field])
            if UNKNOWN in stations:
                is_blank = np.array([name == UNKNOWN for name in stations])[index]
                exclude(rows, is_blank, Reason.MISSING_FIELD, field)
            reject_long_names(rows, index, stations, field)
            rows[field] = numbered(stations, names)[index]

        travel_s, reasons = read_times(
            part["travel_date"], self._time.zone, part.layout.mapping.date_order, dates_too=True
        )
        exclude(rows, reasons > 0, reasons, "travel_date")
        lead = self._time.wall_seconds(travel_s) // DAY_S - self._time.wall_seconds(rows["time"]) // DAY_S
        exclude(rows, lead < 0, Reason.PAST_DATE, "travel_date")
        exclude(rows, lead > MAX_LEAD, Reason.BAD_VALUE, "travel_date")
        rows["lead"] = lead.clip(0, MAX_LEAD)

        user, ip = self._pseudonymised(part["user"]), self._pseudonymised(part["ip"])
        agents = as_text(part["agent"]).dictionary_encode()
        agent = self._pseudonyms.of(agents.dictionary)[agents.indices.to_numpy()]
        rows["named"] = user != 0
        rows["key"] = np.where(user != 0, user, np.where(ip != 0, hashed(ip) ^ agent, 0))
        rows["ip"] = np.where(ip != 0, np.maximum(ip >> 32, 1), 0)


def _is_refusal(status: str) -> bool:
    """12306 turns a query away with a redirect. 304 only says that the answer has not changed."""
    return len(status) == 3 and "300" <= status <= "599" and status != "304"
