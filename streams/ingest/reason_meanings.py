"""What each reason for not counting an event means, for the user."""

from streams.ingest.outcomes import Reason

MEANINGS = {
    Reason.DUPLICATE: "The tap has the same card, time, station and direction as another.",
    Reason.FILTERED: "The mapping leaves the row out, or the log line is not a ticket query.",
    Reason.REFUSED: "The query's HTTP status is from 300 to 599, and not 304.",
    Reason.EMPTY_RECORD: "The record is blank, or is a tombstone.",
    Reason.OVERSIZE: "The record, or a name in it, is too long.",
    Reason.BAD_JSON: "The text is not valid JSON, or is nested too deeply.",
    Reason.BAD_ROW: "The row cannot be parsed, or has the wrong number of columns.",
    Reason.WRONG_TYPE: "The event is not an object, or has a list or an object in a field that is read.",
    Reason.MISSING_FIELD: "The event lacks the field. If it has another name, map it under `columns`.",
    Reason.BAD_VALUE: "The field has a value that is not understood. Map it under `values`, or drop it.",
    Reason.BAD_TIME: "The time cannot be read.",
    Reason.AMBIGUOUS_DATE: "The date could have the day or the month first. Set `date_order`.",
    Reason.IMPLAUSIBLE_TIME: "The time is before the year 2000.",
    Reason.FUTURE_TIME: "The time is over `time.future_minutes` ahead of the clock. Check `time.zone`.",
    Reason.TOO_LATE: "The time is over `time.lateness_hours` behind the rest of a live feed.",
    Reason.TOO_MANY_STATIONS: "The station is new, and there is no room for it. List it under `stations`.",
    Reason.PAST_DATE: "The travel date is before the day of the query.",
    Reason.TOO_MANY_CLIENTS: "The day has reached 20 million clients or 80 million rows, or the client 100,000 rows.",
    Reason.AVRO: "The record is Avro, and `schema_registry.url` is not set.",
    Reason.PROTOBUF: "The record is Protobuf, and `schema_registry.url` is not set.",
    Reason.UNREADABLE_BATCH: "The Kafka batch cannot be decompressed, or fails its checksum.",
    Reason.UNKNOWN_SCHEMA: "The Schema Registry does not have the record's schema.",
    Reason.BAD_SCHEMA: "The record's schema cannot be used. The log says why.",
    Reason.CORRUPT_RECORD: "The record does not fit its schema.",
    Reason.BAD_LOG_LINE: "The line is neither JSON nor in the log's format. Set `log_format`.",
}
