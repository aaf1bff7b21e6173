"""The stream of ticket queries."""

from streams.domain.stream import Stream
from streams.railway.aggregator import QueryAggregator
from streams.railway.alert_kinds import ALERT_KINDS
from streams.railway.decoder import QueryDecoder
from streams.railway.engine import QueryEngine
from streams.railway.replay import QueryReplay
from streams.railway.station_table import station_filter
from streams.railway.trainers import CLUSTERS, PRESALE
from streams.railway.views import RAILWAY

MAX_NAMES = 50_000  # known and unknown together

QUERIES = Stream(
    "queries",
    QueryDecoder,
    MAX_NAMES,
    QueryEngine,
    QueryAggregator,
    replay=QueryReplay,
    trainers=(PRESALE, CLUSTERS),
    admission=station_filter,
    alert_kinds=ALERT_KINDS,
    views=(RAILWAY,),
)
