"""Every kind of record, and the topics that they go to."""

from streams.outputs.records.alerts import Alert
from streams.outputs.records.base import Record
from streams.outputs.records.counts import Count, Od, Reject
from streams.outputs.records.forecasts import Cluster, DailyForecast, DemandForecast, FlowForecast

RECORD_TYPES: tuple[type[Record], ...] = (
    Count,
    Od,
    FlowForecast,
    DailyForecast,
    DemandForecast,
    Cluster,
    Alert,
    Reject,
)
TOPIC_NAMES = tuple(dict.fromkeys(kind.topic_name for kind in RECORD_TYPES))
