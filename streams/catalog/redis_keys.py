"""Every family of Redis keys, with its bound.

Each key starts with the prefix, `railpulse:`. Only read them. `STREAM` is `taps` or `queries`, and an OD is written
`origin>destination`. Age is measured by the events' own times, so old data that you send is kept as long as today's.
"""

import re
from typing import NamedTuple

REPLACED = "Replaced by the next value."
READABLE_HOURS = "`retention.readable_hours`"


class KeyFamily(NamedTuple):
    """Keys that share a purpose. In a name, `*` and each word in capitals stand for any text."""

    names: str  # separated by spaces
    holds: str
    bound: str
    kind: str = ""  # the Redis type, which is promised only for public keys

    def includes(self, key: str) -> bool:
        return any(re.fullmatch(re.sub(r"[A-Z_]{2,}|\*", ".+", name), key) for name in self.names.split())


PUBLIC = (
    KeyFamily(
        "minute:TIME",
        "`entries:network`, `entries:line:NAME`, `entries:station:NAME`, and the same for "
        "`exits`. It is written when the minute closes, and revised in place.",
        READABLE_HOURS,
        "hash",
    ),
    KeyFamily("latest", "The same, for the newest closed minute.", REPLACED, "hash"),
    KeyFamily(
        "od:TIME",
        "For each origin, its `Od` record for the 15 minutes from `TIME`: trips and mean "
        "journey seconds by destination.",
        READABLE_HOURS,
        "hash",
    ),
    KeyFamily(
        "now",
        "`time`, `service_day`, `entries_today`, `exits_today`, `pairing_rate` and `inside`. "
        "They are of the feed alone, without any hours imported for today. "
        "`pairing_rate` is the share of the last hour's exits that ended a trip. "
        "`inside` estimates the people in the network: the last 4 hours' entries whose exit "
        "has not come, less the share whose exit never will. "
        "It is absent while the pairing rate is under 80 %.",
        REPLACED,
        "hash",
    ),
    KeyFamily(
        "forecasts forecasts:daily",
        "For each id, its `FlowForecast` or `DailyForecast` record.",
        REPLACED,
        "hash",
    ),
    KeyFamily(
        "forecasts:quality",
        "The flow model's `version`, its recent `wmape` and `baseline_wmape`, and `fallen_back`.",
        REPLACED,
        "hash",
    ),
    KeyFamily("loads", "For each id, its `LineLoads` or `StationLoads` record.", REPLACED, "hash"),
    KeyFamily(
        "periods:plans",
        "The plan in service, under `network:DAY_TYPE` and `line:NAME:DAY_TYPE`.",
        REPLACED,
        "hash",
    ),
    KeyFamily(
        "periods:now periods:off_plan",
        "The current `PeriodChange` record, and the open `OffPlan` record, under `network` and `line:NAME`.",
        REPLACED,
        "hash",
    ),
    KeyFamily(
        "queries:minute:TIME",
        "For each OD, its queries in that minute, including those of bots.",
        "`retention.query_minutes`",
        "hash",
    ),
    KeyFamily(
        "queries:features:TRAVEL_DATE:LEAD",
        "For each OD, `clicks,users,anonymous,ips,bot_clicks`. It is revised every 5 minutes.",
        "To the end of the travel date, or for `queries.presale_days` if that is sooner. Then "
        "for the lateness limit.",
        "hash",
    ),
    KeyFamily(
        "queries:top", "Today's 100 busiest ODs as JSON: `od`, `clicks`, `bot_clicks`.", REPLACED, "string"
    ),
    KeyFamily("queries:today", "`date`, `clicks`, `bot_clicks`, `beyond_presale`.", REPLACED, "hash"),
    KeyFamily(
        "taps:status queries:status",
        "`read`, `counted`, `duplicate`, `ignored`, `rejected`, each `OUTCOME:REASON` and "
        "`retried_REASON`, `closed_until`, `published_until`, "
        "`late_s` (how old the newest events were when they came), `quiet`, `was_live`, "
        "`counted_at_s`, `updated_at_s`, `tick_s`, "
        "and `partitions_behind` if there are any.",
        REPLACED,
        "hash",
    ),
    KeyFamily(
        "STREAM:lost",
        "The length of each run of offsets that Kafka deleted unread or lost. Under `inbox`, "
        "the records that were lost without a broker.",
        "One field for each loss, until you delete the key.",
        "hash",
    ),
)

INTERNAL = (
    KeyFamily("meta restoring", "The format's version, the fixed settings, and where input goes.", "Fixed."),
    KeyFamily("STREAM:leader STREAM:compiling *:lease service:watcher", "Who is at work.", "Fixed."),
    KeyFamily(
        "STREAM:position:SHARD STREAM:starts", "How far each shard has read.", "A number for each partition."
    ),
    KeyFamily(
        "STREAM:sources",
        "For each input partition: its leader epoch, its mapping (encrypted), its lost tails, "
        "and the offset from which a Schema Registry is used.",
        "100 lost tails.",
    ),
    KeyFamily(
        "STREAM:missing_schemas",
        "For each input partition, how far records were rejected because a schema was missing.",
        "100 schemas.",
    ),
    KeyFamily(
        "service:forgotten",
        "Alerts that are open on the topic, until a Redis that went back in time has caught up with them.",
        "2,000 from each partition.",
    ),
    KeyFamily(
        "published STREAM:revisions",
        "How many records each output topic has been given, and the lowest revision after Redis has lost some.",
        "Fixed.",
    ),
    KeyFamily("STREAM:names", "Names, in the order of their numbers.", "The limit on stations."),
    KeyFamily(
        "STREAM:deltas STREAM:deltas:bytes",
        "Changes on their way to the leader.",
        "256 MiB. Then the shards wait.",
    ),
    KeyFamily("STREAM:rejects STREAM:rejects:*", "Positions of rejected events.", "64 MiB. The oldest go."),
    KeyFamily(
        "STREAM:retry:*",
        "Retried events on their way to the shards, and a retry's totals.",
        "One batch. The totals last an hour.",
    ),
    KeyFamily("*:outbox", "Records on their way to the topics.", "Those of one commit."),
    KeyFamily(
        "STREAM:tick STREAM:floor STREAM:books *:expiry taps:scorecard taps:window taps:live_od taps:live_od:* "
        "queries:suspects periods:state periods:lines service:watch",
        "The leader's state.",
        REPLACED,
    ),
    KeyFamily("*:alerts *:alerts:DAY", "Open alerts, and resolved ones by day.", "`alerts.keep_days`"),
    KeyFamily("acts acts:count", "Operators' acts.", "`retention.history_days`, and 20,000 acts."),
    KeyFamily(
        "STREAM:frame STREAM:frame:* taps:usual:DAY",
        "The board's estimates, now and in the past.",
        READABLE_HOURS,
    ),
    KeyFamily(
        "taps:late:HOUR forecasts:daily:network",
        "Late taps and past forecasts, for the daily report.",
        "`retention.history_days`",
    ),
    KeyFamily(
        "taps:cards:SHARD:HOUR", "Pseudonymised taps, 15 bytes each.", "The lateness limit and one trip."
    ),
    KeyFamily(
        "taps:minutes:HOUR taps:od:SLOT",
        "Packed counts and their revisions.",
        "The lateness limit, one trip and 27 hours.",
    ),
    KeyFamily(
        "queries:clients:SHARD:DAY:*",
        "A day's pseudonymised clients and their rows, as a snapshot and a log.",
        "The limits of `too_many_clients`, until the day passes the lateness limit. A log is at most 256 MiB.",
    ),
    KeyFamily(
        "queries:cells:DAY:*", "A day's merged features and hashed IPs.", "The same, and a day longer."
    ),
    KeyFamily("queries:minutes:MINUTE", "Packed counts of queries.", "The lateness limit."),
    KeyFamily(
        "history:flow history:lines history:od history:daily history:queries",
        "A packed day in each field.",
        "The days in `[retention]`.",
    ),
    KeyFamily("history:stations:STREAM", "The names of imported stations.", "10,000 names."),
    KeyFamily("history:journeys", "A day's journey times in each field.", "5 days."),
    KeyFamily("models:requested history:imported", "Which refits are due.", "Fixed."),
    KeyFamily(
        "models:NAME models:NAME:weights models:NAME:candidates",
        "A model's versions.",
        "30 entries, and 5 sets of weights in each.",
    ),
    KeyFamily(
        "delivery:TARGET:*",
        "A target's queue, the alerts that it has been told of, its status, and who serves it.",
        "5,000 changes and the open alerts. They last 30 days after the target is removed.",
    ),
    KeyFamily(
        "inbox:TOPIC inbox:TOPIC:first inbox:TOPIC:undone",
        "Without a broker: the names of the files in which input waits.",
        "2,000 records. Then `send` waits.",
    ),
    KeyFamily("inbox:TOPIC:sent:FILE", "How much of a file `send` has sent.", "30 days."),
    KeyFamily("topic:TOPIC", "Without a broker: an output topic.", "2,000 entries of up to 100 records."),
)
