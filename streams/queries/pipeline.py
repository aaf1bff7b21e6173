from streams.queries.decoder import QueryDecoder
from streams.queries.engine import QueryEngine
from streams.queries.learners import CLUSTERS, PRESALE
from streams.queries.monitor import QueryMonitor
from streams.queries.station_table import station_gate
from streams.spine.pipeline import Pipeline

MOST_NAMES = 50_000  # known and strange together

QUERIES = Pipeline(
    "queries", QueryDecoder, MOST_NAMES, QueryEngine, QueryMonitor, (PRESALE, CLUSTERS), station_gate
)
