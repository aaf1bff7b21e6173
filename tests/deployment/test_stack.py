import re
import shutil
import subprocess
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest
from kafka import KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from infra.local_kafka import JARS
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.tables import DayTable, import_days
from streams.engine.state_store import StateStore
from streams.offline.simulator.city import City
from streams.offline.simulator.demo import count_tables_of
from streams.offline.simulator.scenario import MetroScenario
from tests.conftest import needs
from tests.deployment.dashboard import SERVICE_PANELS, ask, samples
from tests.deployment.stack import ROOT, Stack, compose_config
from tests.servers import eventually, fetch

pytestmark = pytest.mark.server


RULES = ROOT / "infra" / "prometheus" / "rules.yml"


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        yield stack


def test_nothing_starts_without_each_secret_and_none_is_ever_replaced(stack):
    written = Path(".env").read_text()
    assert len(set(stack.secrets.values())) == 6 and Path(".env").stat().st_mode & 0o777 == 0o600
    for name in stack.secrets:
        Path(".env").write_text(re.sub(f"{name}=.*", "", written))
        assert "make_secrets.sh" in compose_config(Path.cwd()).stderr
    Path(".env").write_text(written)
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


def give_history(stack):
    """Of the simulator's city, so that there are forecasts to score and a model to age."""
    settings = Settings()
    store = RedisStore(f"redis://:{stack.secrets['REDIS_PASSWORD']}@{stack.address(6379)}/0", settings.prefix)
    scenario, state = MetroScenario(settings, City(40), 50_000), StateStore(store)
    for back in range(2, 9):
        counts, _ = count_tables_of(scenario.trips(date.today() - timedelta(back)))
        list(import_days(DayTable.of(counts, LocalTime(settings.time)), state, settings))
    store.save(state)


def test_stack_counts_the_simulator_and_answers_every_query_of_the_service_panels(stack, prometheus):
    needs(shutil.which("java") and JARS.is_dir(), "Kafka needs Java 17, Maven and `make kafka-jars`")

    def values(query):
        return [value for _, value in samples(stack.address(9090), query)]

    stack.up("kafka", "redis", "prometheus")
    give_history(stack)
    stack.up("worker-1", "worker-2", "simulator")
    assert fetch(f"http://{stack.address(6066)}/metrics")[0] == 401
    eventually(lambda: values('count(railpulse_events_total{outcome="counted"} > 0)') == [2])
    with closing(KafkaProducer(bootstrap_servers=stack.address(9092))) as from_the_host:
        from_the_host.send("afc.taps", b"not JSON").get(60)

    queries = [target["expr"] for panel in SERVICE_PANELS for target in panel["targets"]]
    unanswered = set(queries)

    def all_have_answered():
        unanswered.difference_update(filter(values, list(unanswered)))
        assert not unanswered
        return True

    eventually(all_have_answered, 200)
    eventually(lambda: values("sum(railpulse_ready)") == [2])
    eventually(lambda: values("count(railpulse_today_entries)") == [2])
    assert values('max(railpulse_model_age_seconds{model="periods"})') >= [86_400]
    exposed = fetch(
        f"http://{stack.address(6067)}/metrics", {"Authorization": f"Bearer {stack.secrets['METRICS_TOKEN']}"}
    )[1]
    families = {family.name for family in text_string_to_metric_families(exposed)}
    watched = {
        re.sub("_(total|bucket)$", "", name) for name in re.findall(r"railpulse_\w+", RULES.read_text())
    }
    assert watched <= families
    rules = ask(stack.address(9090), "rules")["groups"][0]["rules"]
    assert {(rule["health"], rule["state"] == "firing") for rule in rules} == {("ok", False)}
    assert "WARNING Redis" not in stack.log("worker-1")
    assert stack.is_healthy("worker-1") and stack.is_healthy("worker-2")
