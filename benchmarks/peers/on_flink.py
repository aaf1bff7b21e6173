"""Flink SQL through PyFlink. No Python runs on a record: the whole job is in the JVM.

It does less than the job, in its own favour. It takes a card's taps in order of arrival, finds a repeat only if it
follows its original, and drops taps behind a one-minute watermark. To order `LAG` by event time is no faster, and loses
both of two equal taps. Window aggregates always use mini-batches, so `table.exec.mini-batch` has nothing to add.
"""

import os
import sys
from pathlib import Path

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment

from benchmarks.peers.protocol import DONE, MAX_TRIP_S, OUTPUTS, WARM, Task, say

# What outlives one collection is state, so it is copied once. The heap is touched before the clock starts.
JVM = (
    "-Xms6g -Xmx6g -Xmn1g -XX:+UseSerialGC -XX:+AlwaysTenure -XX:+AlwaysPreTouch -XX:+UseTransparentHugePages"
)
OPTIONS = {
    "parallelism.default": "1",
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
    "taskmanager.memory.managed.size": "512m",  # the windows' mini-batches
}
task = Task.given()

TAPS = f"""
CREATE TABLE taps (
    `time` TIMESTAMP(3), card STRING, station STRING, direction STRING,
    `offset` BIGINT METADATA VIRTUAL, arrival AS PROCTIME(),
    WATERMARK FOR `time` AS `time` - INTERVAL '1' MINUTE
) WITH (
    'connector' = 'kafka', 'format' = 'json', 'topic' = '{task.topic}',
    'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
    'properties.bootstrap.servers' = '{task.broker}',
    'properties.max.poll.records' = '5000', 'properties.receive.buffer.bytes' = '-1'
)"""

# One look at the card's previous tap finds both repeats and trips.
DISTINCT_TAPS = """
CREATE VIEW distinct_taps AS
WITH timed AS (
    SELECT *, TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', CAST(`time` AS TIMESTAMP(3))) AS s
    FROM taps
), packed AS (
    SELECT *, CAST(ROW(s, station, direction) AS ROW<s INT, station STRING, direction STRING>) AS tap
    FROM timed
), followed AS (
    SELECT `time`, s, station, direction, LAG(tap) OVER (PARTITION BY card ORDER BY arrival) AS earlier
    FROM packed
), unpacked AS (
    SELECT `time`, s, station, direction,
        earlier.s AS prev_s, earlier.station AS origin, earlier.direction AS prev_direction
    FROM followed
)
SELECT * FROM unpacked WHERE prev_s IS NULL OR prev_s <> s OR origin <> station OR prev_direction <> direction"""

MINUTES = "TUMBLE(TABLE distinct_taps, DESCRIPTOR(`time`), INTERVAL '1' MINUTE)"
STATIONS = f"""
INSERT INTO stations SELECT m, station, direction, COUNT(*) FROM (SELECT *, s / 60 AS m FROM {MINUTES})
GROUP BY window_start, window_end, m, station, direction"""
TRIPS = f"""
INSERT INTO trips SELECT m, origin, station, COUNT(*) FROM (SELECT *, prev_s / 60 AS m FROM {MINUTES})
WHERE prev_direction = 'in' AND direction = 'out' AND s - prev_s BETWEEN 1 AND {MAX_TRIP_S}
GROUP BY window_start, window_end, m, origin, station"""

MARKS = f"CREATE TABLE marks (taken BIGINT) WITH ('connector' = 'print', 'print-identifier' = '{WARM}')"
MARK_WARM = f"INSERT INTO marks SELECT `offset` FROM taps WHERE `offset` = {task.warm_up // task.partitions}"


def files(output: str) -> str:
    return f"""
    CREATE TABLE {output} (m INT, station STRING, other STRING, n BIGINT)
    WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{task.path(output).as_uri()}')"""


if __name__ == "__main__":
    os.environ["JVM_ARGS"] = f"{JVM} -Djava.io.tmpdir={task.folder}"
    jars = ";".join(jar.as_uri() for jar in Path(sys.prefix, "jars").iterdir())
    options = Configuration()
    for name, value in (OPTIONS | {"pipeline.jars": jars}).items():
        options.set_string(name, value)
    settings = EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(options)
    flink = TableEnvironment.create(settings.build())
    for definition in (TAPS, DISTINCT_TAPS, MARKS, *map(files, OUTPUTS)):
        flink.execute_sql(definition)
    job = flink.create_statement_set()
    for insert in (STATIONS, TRIPS, MARK_WARM):
        job.add_insert_sql(insert)
    job.execute().get_job_client().get_job_execution_result().result()
    say(DONE)
