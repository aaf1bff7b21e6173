import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
from kafka import KafkaProducer

from streams.domain.outputs.records.alerts import Alert
from streams.domain.outputs.records.base import encoded_by_topic
from streams.domain.outputs.records.forecasts import Band, DailyForecast, FlowForecast
from tests.docs.pages import ROOT, blocks
from tests.servers import eventually

NOW = "2027-01-04T08:30:00+08:00"


def alert(subject, revision, change, severity="warning", **more):
    status = "resolved" if change == "resolved" else "open"
    fields = {"id": subject, "kind": "surge", "subject": subject, "start": NOW, "end": None, "raised_at": NOW}
    fields |= {"observed": 900, "expected": 300, "window_minutes": 5, "stale": False, "status": status}
    return msgspec.convert(
        fields | {"revision": revision, "change": change, "severity": severity} | more, Alert
    )


def flow(scope, subject, people):
    band = Band(*[[people] * 24] * 3)
    fields = {"horizon": "next_2_hours", "time": NOW, "step_minutes": 5, "status": "ok"}
    return FlowForecast(id=subject, scope=scope, subject=subject, entries=band, exits=band, **fields)


def test_example_tells_each_alert_once_through_repeats_and_follows_the_forecasts(kafka):
    opened, escalated = alert("Stadium", 1, "opened"), alert("Stadium", 2, "escalated", "major")
    records = [
        *(opened, escalated, opened, escalated),
        alert("Stadium", 3, "acknowledged", "major"),
        alert("Harbour", 1, "opened", stale=True),
        alert("Harbour", 2, "reissued"),
        alert("Central", 1, "opened", silenced=True),
        alert("Stadium", 4, "resolved", "major"),
        DailyForecast(
            id="d", series="network", first_date=NOW[:10], status="ok", passengers=Band([], [], [])
        ),
        flow("line", "Line 1", 99),
        flow("station", "Stadium", 10),
        flow("station", "Stadium", 20),
    ]
    with closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
        for topic, encoded in encoded_by_topic(records).items():
            for key, value in encoded:
                producer.send(f"docs.{topic}", value, key.encode()).get(60)
    (code,) = blocks(ROOT / "docs" / "site" / "consuming.md", "python")
    printed = Path("printed")
    with printed.open("w") as out:
        consumer = subprocess.Popen([sys.executable, "-c", code, kafka.address, "docs"], stdout=out)
    try:
        eventually(lambda: "over:" in printed.read_text() and " 120 " in printed.read_text())
    finally:
        consumer.kill()
        consumer.wait()
    assert sorted(printed.read_text().splitlines(), key=lambda line: line.startswith("forecast")) == [
        "warning: surge Stadium",
        "major: surge Stadium",
        "warning: surge Harbour",
        "over: surge Stadium",
        f"forecast: Stadium 60 from {NOW}",
        f"forecast: Stadium 120 from {NOW}",
    ]
