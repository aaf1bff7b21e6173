"""The output topics, and every kind of record on them.

Each record is one JSON object with a `version` and a stable `id`. `version` rises only if a field is removed or
changes its meaning. A topic's name starts with the setting `prefix`.

The first worker makes each topic with 3 partitions, and with the broker's own replication and retention. To have
others, make the topics beforehand. Without a broker, a topic is a Redis stream of up to 200,000 records.
"""

from typing import NamedTuple

from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.records.base import Record
from streams.domain.outputs.records.counts import Count, Od, Reject
from streams.domain.outputs.records.forecasts import (
    Cluster,
    DailyForecast,
    DemandForecast,
    FlowForecast,
    OdForecast,
)
from streams.domain.outputs.records.loads import LineLoads, StationLoads
from streams.domain.outputs.records.periods import OffPlan, PeriodChange, PlanChange

RECORD_TYPES: tuple[type[Record], ...] = (
    Count,
    Od,
    FlowForecast,
    DailyForecast,
    DemandForecast,
    OdForecast,
    LineLoads,
    StationLoads,
    PlanChange,
    PeriodChange,
    OffPlan,
    Cluster,
    Alert,
    Reject,
)


class Topic(NamedTuple):
    """What a consumer needs to know of one topic: what its Kafka key is, and when a record is sent."""

    key: str
    sent: str


TOPICS = {
    "counts": Topic("`scope:subject`", "When a minute closes, and when it is revised."),
    "od": Topic(
        "`origin`",
        "If it has changed: every 5 minutes, and when the feed goes quiet. Less often during a backlog.",
    ),
    "forecasts": Topic("`id`", "When a forecast or an estimate is renewed. The topic is compacted."),
    "periods": Topic(
        "`network`, or `line:NAME`", "When a plan or the period changes, or the day leaves its plan."
    ),
    "clusters": Topic("`id`", "When the cluster changes. The topic is compacted."),
    "alerts": Topic("`id`", "When an alert opens, escalates or resolves, and when an operator acts on it."),
    "rejects": Topic("`id`", "Within seconds of the event. For a trip row's second tap, the id ends in `b`."),
}
TOPIC_NAMES = tuple(TOPICS)
