"""The board says which part has stopped, and how late a feed is."""

import signal
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import psutil
import pytest
from playwright.sync_api import expect

from infra.local_kafka import LocalKafka
from tests.feeds import as_records, tap
from tests.servers import Service, eventually
from tests.web.pages import english_on, figure, get_json

pytestmark = pytest.mark.server


def taps_of(numbers, late=timedelta()):
    moment = f"{datetime.now(ZoneInfo('Asia/Shanghai')) - late:%Y-%m-%d %H:%M:%S}"
    return as_records([tap(moment, f"C{next(numbers)}", f"站{n % 4}号") for n in range(20)], 20)


@contextmanager
def feeding(service, every_s, late=timedelta()):
    stopped, numbers = threading.Event(), count()

    def feed():
        while not stopped.wait(every_s):
            service.produce(taps_of(numbers, late))

    (thread := threading.Thread(target=feed)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def test_a_feed_that_comes_steadily_late_is_behind_and_says_by_how_much(without_broker, page):
    url = without_broker.start_worker().ready().url
    page.goto(url)
    with feeding(without_broker, 4, timedelta(minutes=20)):  # between its batches, minutes close by the clock
        eventually(lambda: minutes_follow_the_clock(url))
        expect(page.locator("#state")).to_contain_text("Behind by 20 min")
        expect(page.locator("#banner")).to_contain_text("from 20 min ago")
        expect(page.locator("#alerts")).to_contain_text("Results are 20 minutes behind")
        page.get_by_role("link", name="Models and health").click()
        expect(figure(page, "Lag")).to_have_text("20 min")
    with feeding(without_broker, 1):
        page.get_by_role("link", name="Metro").click()
        expect(page.locator("#state")).to_contain_text("● Live")


def minutes_follow_the_clock(url):
    closed = get_json(f"{url}/api/status")["feeds"]["taps"]["time"]
    return closed and time.time() - datetime.fromisoformat(closed).timestamp() < 120


def test_each_part_that_stops_is_named_and_the_board_comes_back_by_itself(
    kafka, redis_server, page, tmp_path
):
    page.expects_outage, banner, state = True, page.locator("body.stale #banner"), page.locator("#state")
    with (
        LocalKafka(tmp_path / "kafka") as broker,
        Service(tmp_path, redis_server, broker.address, "p") as service,
    ):
        service.env |= {"RAILPULSE_QUERIES__ENABLED": "false", "RAILPULSE_SHARDS": "2"}
        numbers = count()

        def comes_back():
            def is_live():
                service.produce(taps_of(numbers))
                return "Live" in state.inner_text()

            eventually(is_live, 120)

        service.make_topic(service.taps_topic, 2)
        workers = [service.start_worker().ready(120) for _ in range(2)]
        leading = eventually(lambda: next(filter(lambda one: one.is_leading(), workers), None))
        (other,) = set(workers) - {leading}
        page.goto(other.url)
        comes_back()

        for stop, start in (
            (redis_server.kill, redis_server.start),
            (
                lambda: redis_server.process.send_signal(signal.SIGSTOP),
                lambda: redis_server.process.send_signal(signal.SIGCONT),
            ),
        ):
            stop()
            expect(banner).to_contain_text("The worker is up, but Redis has not answered")
            start()
            comes_back()

        broker.stop()
        expect(banner).to_contain_text("cannot reach Kafka")
        page.get_by_role("button", name="中文").click()
        expect(banner).to_contain_text("无法连接 Kafka")
        assert english_on(page) == []
        page.get_by_role("button", name="English").click()
        broker.start()
        comes_back()

        leading = eventually(lambda: next(filter(lambda one: one.is_leading(), workers), None))
        (other,) = set(workers) - {leading}
        page.goto(other.url)

        def is_stopped():
            """Each leader that takes over is frozen too, or counting would go on before the board noticed."""
            for process in (*leading.leaders(), *other.leaders()):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            return "The service stopped counting" in page.locator("#banner").text_content()

        eventually(is_stopped, 120)
        for process in other.leaders():
            process.resume()
        leading.stop(signal.SIGKILL)
        eventually(other.is_leading)
        comes_back()

        other.stop(signal.SIGKILL)
        expect(banner).to_contain_text("No connection to the worker")
        service.start_worker(port=other.port)
        comes_back()
        sent = next(numbers)
        assert eventually(lambda: service.read_so_far() == sent) and service.hash("taps:status")[
            "counted"
        ] == str(sent)
