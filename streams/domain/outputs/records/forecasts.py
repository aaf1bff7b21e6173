"""What is expected, from minutes to weeks ahead."""

from datetime import date
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from streams.domain.outputs.records.base import Record, Scope, Status, Time

Horizon = Literal["next_2_hours", "rest_of_day"]


class Band(msgspec.Struct, gc=False):
    """People in each step: the actual falls below p10 one time in ten, and above p90 one time in ten."""

    p10: list[float]
    p50: list[float]
    p90: list[float]


class FlowForecast(Record, kw_only=True, tag_field="kind", tag="flow"):
    """Entries and exits in the steps from `time` on. Each replaces the one before with the same id."""

    topic_name = "forecasts"

    scope: Scope
    subject: str
    horizon: Horizon
    time: Time
    step_minutes: int
    status: Status
    entries: Band
    exits: Band


class OdForecast(Record, kw_only=True, tag_field="kind", tag="od"):
    """One origin's trips by step of entry from `time` on: estimated before `as_of`, and forecast after it.

    Each replaces the one before with the same id.
    """

    topic_name = "forecasts"

    origin: str
    time: Time
    as_of: Time
    step_minutes: int
    status: Status
    estimate: Annotated[Literal[True], Meta(description="These are not counts.")] = True
    inside: Annotated[int, Meta(description="People who entered here and have not yet left.")]
    trips: Annotated[dict[str, list[float]], Meta(description="To the main destinations, busiest first.")]
    other_trips: Annotated[list[float], Meta(description="To all the rest.")]


class DailyForecast(Record, kw_only=True, tag_field="kind", tag="daily"):
    """Passengers on each of the 60 days from `first_date`. Each replaces the one before with the same id."""

    topic_name = "forecasts"

    series: Annotated[str, Meta(description="`network`, `line:NAME`, `station:NAME`, or an imported name.")]
    first_date: date
    status: Status
    passengers: Band


class DemandForecast(Record, kw_only=True, tag_field="kind", tag="demand"):
    """People's clicks over the whole presale of one OD and date. Sent again when it moves by 5 %."""

    topic_name = "forecasts"

    origin: str
    destination: str
    travel_date: date
    time: Time
    days_left: int
    status: Status
    seen: int
    p10: int
    p50: int
    p90: int
    usual: Annotated[int | None, Meta(description="For this OD on such a date; null for a new OD.")]
    bot_clicks: int
    hot: Annotated[bool, Meta(description="`p_hot` is 0.5 or more.")]
    p_hot: Annotated[float | None, Meta(description="The chance that it ends hot; null for a new OD.")] = None


class Cluster(Record, kw_only=True):
    """The cluster that one OD and date is heading for. Sent again when that changes."""

    topic_name = "clusters"

    origin: str
    destination: str
    travel_date: date
    time: Time
    day_class: Literal["ordinary", "holiday"]
    cluster: Annotated[int, Meta(description="From 0, the coldest, within the day class.")]
    hot: Annotated[bool, Meta(description="It is the hottest cluster.")]
