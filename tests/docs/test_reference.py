"""The lists that the reference is made from are those of a real service."""

import re

from prometheus_client.parser import text_string_to_metric_families

from infra.reference_docs import generated
from streams.catalog.redis_keys import INTERNAL, PUBLIC
from streams.catalog.streams import alert_kinds
from streams.ingest.outcomes import Reason
from streams.ingest.reason_meanings import MEANINGS
from streams.web.metric_types import METRICS
from tests.servers import eventually, fetch


def test_every_reason_and_kind_of_alert_is_explained():
    assert set(Reason) - MEANINGS.keys() == {Reason.COUNTED}
    assert [name for name, kind in alert_kinds().items() if not kind.raised_when] == []


def test_no_section_of_a_page_is_empty():
    assert [path.name for path, text in generated().items() if re.search(r"\n{3}", text)] == []


def test_every_key_and_metric_of_a_running_service_is_listed_with_its_type(without_broker):
    service, city = without_broker, ["simulate", "--stations", 10, "--trips", 2000]
    service.command(*city, "--date", "2025-03-10", "--days", 2, "--out", "past.csv", "--network", "network")
    service.command(*city, "--date", "2025-03-12", "--out", "taps.csv")
    service.command("simulate", "--queries", 1000, "--date", "2025-03-12", "--out", "queries.csv")
    service.env["RAILPULSE_NETWORK__FILES"] = "network"
    service.command("history", "import", "past.csv")
    worker = service.start_worker().ready(180)
    for stream in ("taps", "queries"):
        sent = re.search(r"Sent ([\d,]+)", service.command("send", f"{stream}.csv").stdout)[1]
        service.settled(int(sent.replace(",", "")), stream, 240)
    eventually(lambda: service.hash("forecasts"), 240)

    kinds = {
        key.decode().removeprefix("railpulse:"): service.redis.type(key).decode()
        for key in service.redis.scan_iter()
    }
    assert {"now", "forecasts", "queries:top"} <= kinds.keys()
    assert [key for key in kinds if not any(family.includes(key) for family in PUBLIC + INTERNAL)] == []
    assert [key for key in kinds for one in PUBLIC if one.includes(key) and kinds[key] != one.kind] == []

    served = {
        (family.name + "_total" * (family.type == "counter"), family.type, family.documentation)
        for family in text_string_to_metric_families(fetch(f"{worker.url}/metrics")[1])
        if family.name.startswith("railpulse_") and not family.name.endswith("_created")
    }
    assert len(served) > 15
    assert served <= {(f"railpulse_{name}", one.kind, one.meaning) for name, one in METRICS.items()}
