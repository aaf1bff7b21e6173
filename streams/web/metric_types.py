"""The Prometheus metrics that a worker serves at `/metrics`.

`ready` and `commit_seconds` are the worker's own. The rest describe the whole service and are the same from every
worker, so take their `max`. What is unknown has no sample, and is never zero.

The metrics on passengers are copied from `/api/lines`, `/api/metro` and `/api/incidents`. Prometheus never corrects a
figure, so "the latest 5 minutes" are the newest that are not provisional. A line or the network is absent while
stations with a tenth of its people are silent. While the taps or the counting have stopped, only incidents are given.

A scrape has at most 245 series on passengers: the 40 lines with most entries today, and 10 sections for each measure.
Over time, Prometheus collects at most 15 from a worker, plus 5 for each line of the feed, plus 3 for each section of
the network. Station names from the feed are never labels.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric


class MetricType(NamedTuple):
    """A metric's help text, labels and type."""

    meaning: str
    labels: tuple[str, ...] = ()
    kind: Literal["gauge", "counter", "histogram"] = "gauge"


_STREAM, _SECTION = ("stream",), ("line", "origin", "destination")
FLOW = {
    "entries": "Entries in the latest 5 minutes.",
    "exits": "Exits in the latest 5 minutes.",
    "usual_entries": "The usual entries in those minutes.",
    "usual_exits": "The usual exits in those minutes.",
    "against_usual": "Reported entries in those minutes, over usual. Absent where under 50 are usual.",
}
SERVICE_METRICS = {
    "ready": MetricType("1 while this worker can count."),
    "commit_seconds": MetricType("Time to commit one fetch to Redis.", _STREAM, "histogram"),
    "events_total": MetricType("Events read.", ("stream", "outcome", "reason"), "counter"),
    "lost_records_total": MetricType(
        "Input records that were lost before they were read.", _STREAM, "counter"
    ),
    "consumer_lag_records": MetricType(
        "Input records not yet counted. Absent while Kafka does not answer.", _STREAM
    ),
    "closed_until_seconds": MetricType("Event time up to which minutes have closed.", _STREAM),
    "event_time_delay_seconds": MetricType("From the last closed minute to the wall clock.", _STREAM),
    "last_tick_seconds": MetricType("Wall time of the leader's last commit.", _STREAM),
    "tick_duration_seconds": MetricType("How long the work for that commit took.", _STREAM),
    "backlog_bytes": MetricType("Counted by the shards, and not yet merged.", _STREAM),
    "outbox_entries": MetricType("Batches of records committed, and not yet published.", _STREAM),
    "forecast_wmape": MetricType("Recent error of station forecasts up to 15 minutes ahead, in per cent."),
    "forecast_baseline_wmape": MetricType("The same for the like-day average."),
    "forecast_fallen_back": MetricType("1 while the flow model is set aside for doing worse than that."),
    "model_age_seconds": MetricType(
        "From the last day that the model learned from to the feed's day, in whole days.", ("model",)
    ),
    "model_refit_failed": MetricType("1 if the model's last refit failed.", ("model",)),
    "open_alerts": MetricType("Alerts now open.", ("kind", "severity")),
    "delivery_waiting": MetricType("Changes to alerts not yet sent.", ("target",)),
    "delivery_failing": MetricType("1 while a target refuses them.", ("target",)),
}
PASSENGER_METRICS = {
    **{f"network_{field}": MetricType(meaning) for field, meaning in FLOW.items()},
    "network_until_seconds": MetricType("Event time at which the network's 5 minutes end."),
    **{f"line_{field}": MetricType(meaning, ("line",)) for field, meaning in FLOW.items()},
    "today_entries": MetricType("Entries so far in the service day."),
    "today_against_usual": MetricType("Reported entries today, over usual."),
    "estimated_inside": MetricType("People now in the network. An estimate."),
    "estimated_section_flow": MetricType("People an hour in the busiest sections. An estimate.", _SECTION),
    "estimated_section_load": MetricType(
        "Flow over what the trains can carry, in the fullest sections. An estimate.", _SECTION
    ),
    "estimated_section_load_ahead": MetricType(
        "The highest load in the next hour, in the sections that will be fullest. An estimate.", _SECTION
    ),
    "open_incidents": MetricType("Incidents now open.", ("severity",)),
    "unanswered_incidents": MetricType("Incidents neither acknowledged nor silenced.", ("severity",)),
}
METRICS = SERVICE_METRICS | PASSENGER_METRICS


def metric(name: str, rows: Iterable[Sequence[Any]]) -> Metric:
    """A gauge or a counter. Each row is the labels' values and then the figure. A figure of None is left out."""
    meaning, labels, kind = METRICS[name]
    family_type = CounterMetricFamily if kind == "counter" else GaugeMetricFamily
    family = family_type(f"railpulse_{name}", meaning, labels=labels)
    for *labelled, value in rows:
        if value is not None:
            family.add_metric(labelled, value)
    return family
