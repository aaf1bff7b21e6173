"""Access logs: the common and combined formats with anything after them, or the layout that the server gives.

A line may start with a virtual host. A ticket query is a request whose URL has 12306's `from_station`, `to_station`
and `train_date`. Among the fields after the usual ones, the first address without a port is taken for the client's,
as in X-Forwarded-For. So have the edge proxy overwrite that header.
"""

from collections import defaultdict
from urllib.parse import unquote_plus

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streams.core.config.base import Mapping
from streams.ingest.columns import distinct
from streams.ingest.layouts import Layout, MappedRows, Schema
from streams.railway.log_format import USUAL_LINE, pattern_of

# The first bare address. One with a port is the server that answered.
_IPV6 = r"[[:xdigit:]:]*::[[:xdigit:]:.]*|(?:[[:xdigit:]]+:){7}[[:xdigit:]]+"
_ADDRESS = rf'(?:^|[\s"=,])(?P<address>\d+\.\d+\.\d+\.\d+|{_IPV6})(?:$|[\s",])'
_PARAMETERS = {"origin": "from_station", "destination": "to_station", "travel_date": "train_date"}
_LAYOUT = Layout(Schema("log", ("time",), telltale=("time",)), Mapping(keep={"is_query": ["true"]}))


def read_log_lines(lines: list[bytes], mapping: Mapping) -> tuple[np.ndarray, MappedRows]:
    text = pa.array([line.decode(errors="replace") for line in lines], pa.string())
    found = pc.extract_regex(text, pattern_of(mapping.log_format) if mapping.log_format else USUAL_LINE)
    fits = found.is_valid().to_numpy(zero_copy_only=False)
    found = found.filter(fits)
    fields = defaultdict(
        lambda: pa.repeat("", len(found)), zip(found.type.names, found.flatten(), strict=True)
    )
    columns = {name: fields[name] for name in ("time", "user", "status", "agent")}

    # Apache writes an empty user name as a pair of quotes.
    columns["user"] = pc.if_else(pc.equal(columns["user"], '""'), "", columns["user"])

    # The first forwarded address is the client's; the others, and the peer, are proxies.
    chains = fields["forwarded"].dictionary_encode()
    client = pc.struct_field(pc.extract_regex(chains.dictionary, _ADDRESS), 0).take(chains.indices)
    columns["ip"] = pc.coalesce(
        client, pc.list_element(pc.split_pattern(fields["peer"], ",", max_splits=1), 0)
    )

    if "query" in fields:
        fields["request"] = pc.binary_join_element_wise(fields["request"], fields["query"], "?")
    requests = fields["request"].dictionary_encode()
    columns["is_query"] = pc.match_substring_regex(requests.dictionary, r"^(\S+ )?\S*/leftTicket/query\w?\?")
    for ours, theirs in _PARAMETERS.items():
        values = pc.struct_field(
            pc.extract_regex(requests.dictionary, rf"[?&]leftTicketDTO\.{theirs}=(?P<v>[^&\s]*)"), 0
        )
        index, spellings = distinct(values)
        columns[ours] = pa.array(map(unquote_plus, spellings), pa.string()).take(index)
    for name in ("is_query", *_PARAMETERS):
        columns[name] = columns[name].take(requests.indices)
    return fits, MappedRows(_LAYOUT, len(found), columns)
