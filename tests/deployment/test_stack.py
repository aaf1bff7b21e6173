import json
import re
import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode

import pyarrow.csv
import pytest
from prometheus_client.parser import text_string_to_metric_families

from infra.local_kafka import JARS
from streams.config import Settings
from streams.simulator.city import City
from streams.simulator.scenario import Scenario
from tests.conftest import needs
from tests.deployment.stack import ROOT, Stack, compose_config
from tests.servers import eventually, fetch, railpulse

RULES = ROOT / "infra" / "prometheus" / "rules.yml"
DASHBOARD = json.loads((ROOT / "infra" / "grafana" / "dashboards" / "railpulse.json").read_text())


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        yield stack


@pytest.fixture
def prometheus():
    needs(shutil.which("prometheus") and shutil.which("promtool"), "metrics need `make prometheus`")


def test_nothing_starts_without_each_secret_and_none_is_ever_replaced(stack):
    written = Path(".env").read_text()
    assert len(set(stack.secrets.values())) == 6 and Path(".env").stat().st_mode & 0o777 == 0o600
    for name in stack.secrets:
        Path("partial").write_text(re.sub(f"{name}=.*", "", written))
        assert "make_secrets.sh" in compose_config("partial").stderr
    subprocess.run([ROOT / "infra" / "make_secrets.sh"], check=True)
    assert Path(".env").read_text() == written


def test_every_service_is_on_loopback_with_a_volume_and_a_health_check(stack):
    services = stack.config["services"]
    assert services.pop("simulator")["profiles"] == ["simulator"]
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert service["healthcheck"]["test"] and "volume" in {one["type"] for one in service["volumes"]}
    assert re.findall("^USER (.*)", (ROOT / "infra" / "Dockerfile").read_text(), re.MULTILINE)[-1] == "10001"


def test_each_rule_fires_on_its_trouble_and_not_on_a_look_alike(prometheus):
    cases = Path(__file__).with_name("rule_cases.yml")
    for command in (["check", "rules", RULES], ["test", "rules", cases]):
        done = subprocess.run(["promtool", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r'alertname="(\w+)"', cases.read_text())
    )


def write_earlier_counts(path):
    """Of the simulator's city, for the week before its first day."""
    scenario, first = Scenario(Settings(), City(40), 20_000), date.today() - timedelta(1)
    days = [scenario.feed(first - timedelta(back)).events for back in range(1, 8)]
    taps = pyarrow.concat_tables(days).to_pandas()
    taps = taps.assign(
        time=taps["time"].str[:13] + ":00:00",
        entries=15 * (taps["direction"] == "in"),
        exits=15 * (taps["direction"] == "out"),
    )
    taps.groupby(["time", "station"])[["entries", "exits"]].sum().to_csv(path)


def test_stack_counts_the_simulator_and_answers_every_query_of_the_dashboard(stack, prometheus):
    needs(shutil.which("java") and JARS.is_dir(), "Kafka needs Java 17, Maven and `make kafka-jars`")
    as_a_worker = stack.environment("worker-1")

    def ask(route, **parameters):
        status, text = fetch(f"http://{stack.address(9090)}/api/v1/{route}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    def values(query):
        found = ask("query", query=query.replace("$__rate_interval", "1m"))["result"]
        return [float(one["value"][1]) for one in found if one["value"][1] != "NaN"]

    stack.up("kafka", "redis", "prometheus")
    write_earlier_counts("counts.csv")
    railpulse("history", "import", "counts.csv", env=as_a_worker)
    stack.up("worker-1", "worker-2", "simulator")
    assert fetch(f"http://{stack.address(6066)}/metrics")[0] == 401
    eventually(lambda: values('count(railpulse_events_total{outcome="counted"} > 0)') == [2])
    Path("unsound.csv").write_text("time,card,station,direction\nnoon,A,West,in\n")
    Path("unsound.csv").write_text(f"{Path('unsound.csv').read_text()}{date.today()} 00:00:00,A,West,up\n")
    railpulse("send", "unsound.csv", env=as_a_worker)

    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]

    def all_answer():
        assert [query for query in queries if not values(query)] == []
        return True

    eventually(all_answer, 150)
    assert values(queries[0]) == [2]
    assert values('max(railpulse_model_age_seconds{model="periods"})') >= [86_400]
    exposed = fetch(
        f"http://{stack.address(6067)}/metrics", {"Authorization": f"Bearer {stack.secrets['METRICS_TOKEN']}"}
    )[1]
    families = {family.name for family in text_string_to_metric_families(exposed)}
    watched = {
        re.sub("_(total|bucket)$", "", name) for name in re.findall(r"railpulse_\w+", RULES.read_text())
    }
    assert watched <= families
    assert {(rule["health"], rule["state"] == "firing") for rule in ask("rules")["groups"][0]["rules"]} == {
        ("ok", False)
    }
    assert "WARNING Redis" not in stack.log("worker-1")
    assert stack.is_healthy("worker-1") and stack.is_healthy("worker-2")
